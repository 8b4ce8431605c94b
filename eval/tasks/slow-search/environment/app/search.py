"""Full-text search over the articles of a help centre."""


def words(text: str, extra: str = "") -> list[str]:
    found, word = [], ""
    for letter in text.lower() + " ":
        if letter.isalnum():
            word += letter
        elif word:
            found.append(word + letter if letter in extra else word)
            word = ""
    return found


class Index:
    def __init__(self, articles: list[str]) -> None:
        self.articles = list(articles)

    def add(self, text: str) -> None:
        self.articles.append(text)

    def count(self, term: str, text: str) -> int:
        if term.endswith("*"):
            return len([word for word in words(text) if word.startswith(term[:-1])])
        return words(text).count(term)

    def search(self, query: str, limit: int = 10) -> list[int]:
        terms = set(words(query, "*"))
        ranked = []
        for position, text in enumerate(self.articles):
            counts = [self.count(term, text) for term in terms]
            if counts and all(counts):
                ranked.append((-sum(counts), position))
        return [position for _, position in sorted(ranked)[:limit]]
