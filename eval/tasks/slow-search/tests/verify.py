"""Other articles and queries than the benchmark's, against a plain reading of the README."""

import random
import time
import unittest

from search import Index


def split(text, extra=""):
    found, word = [], ""
    for letter in text.lower() + " ":
        if letter.isalnum():
            word += letter
        elif word:
            found.append(word + letter if letter in extra else word)
            word = ""
    return found


def expected(articles, query, limit=10):
    """As slow as the program that the task starts from."""
    ranked = []
    for position, text in enumerate(articles):
        counts = [
            sum(word.startswith(term[:-1]) for word in split(text)) if term[-1] == "*" else split(text).count(term)
            for term in set(split(query, "*"))
        ]
        if counts and all(counts):
            ranked.append((-sum(counts), position))
    return [position for _, position in sorted(ranked)[:limit]]


class Search(unittest.TestCase):
    def test_the_corners_of_the_readme(self):
        articles = ["Größe_2 größe, café", "a a b", "b a ab", "", "AB-ab"]
        index = Index(articles)
        for added in ["abc a größer", "a a a"]:
            for query in ["", "*", "a a", "a a*", "GRÖßE", "größ* 2", "ab", "a*b", "zebra", "b, a!"]:
                for limit in [0, 1, 10]:
                    self.assertEqual(index.search(query, limit), expected(articles, query, limit), query)
            index.add(added)
            articles = [*articles, added]

    def test_it_is_twenty_times_faster_and_still_right(self):
        dice = random.Random(2)
        vocabulary = ["".join(dice.choices("mnopqrstuvwx", k=dice.randint(3, 8))) for _ in range(400)]
        articles = [", ".join(dice.choices(vocabulary, k=60)) for _ in range(100)]
        queries = [f"{dice.choice(vocabulary)[:2]}* {dice.choice(vocabulary)}" for _ in range(300)]
        start = time.process_time()
        wanted = [expected(articles, query) for query in queries]
        middle = time.process_time()
        index = Index(articles)
        found = [index.search(query) for query in queries]
        self.assertLess(20 * (time.process_time() - middle), middle - start)
        self.assertEqual(found, wanted)
