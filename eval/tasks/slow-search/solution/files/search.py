"""Full-text search over the articles of a help centre."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict

WORD = re.compile(r"[^\W_]+")
TERM = re.compile(r"[^\W_]+\*?")


class Index:
    def __init__(self, articles: list[str]) -> None:
        self.size = 0
        self.postings: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self.ordered: list[str] = []
        for text in articles:
            self.add(text)

    def add(self, text: str) -> None:
        for word, count in Counter(WORD.findall(text.lower())).items():
            self.postings[word][self.size] = count
        self.size += 1

    def hits(self, term: str) -> dict[int, int]:
        if not term.endswith("*"):
            return self.postings.get(term, {})
        if len(self.ordered) < len(self.postings):
            self.ordered = sorted(self.postings)
        hits: Counter[int] = Counter()
        first, last = (bisect_left(self.ordered, term[:-1] + end) for end in ("", "\U0010ffff"))
        for word in self.ordered[first:last]:
            hits.update(self.postings[word])
        return hits

    def search(self, query: str, limit: int = 10) -> list[int]:
        found = sorted(map(self.hits, set(TERM.findall(query.lower()))), key=len)
        common = [at for at in found[0] if all(at in hits for hits in found)] if found else []
        return sorted(common, key=lambda at: (-sum(hits[at] for hits in found), at))[:limit]
