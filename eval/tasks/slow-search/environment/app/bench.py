"""Prints the processor time that it takes to index some articles and answer queries on them."""

import random
import time

from search import Index

dice = random.Random(1)
vocabulary = ["".join(dice.choices("abcdefghijkl", k=dice.randint(3, 8))) for _ in range(400)]
articles = [" ".join(dice.choices(vocabulary, k=60)) for _ in range(100)]
queries = [f"{dice.choice(vocabulary)} {dice.choice(vocabulary)[:2]}*" for _ in range(100)]

start = time.process_time()
index = Index(articles)
for query in queries:
    index.search(query)
print(f"{len(queries)} queries: {(time.process_time() - start) * 1000:.2f} ms")
