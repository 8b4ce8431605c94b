import unittest

from search import Index

ARTICLES = ["Reset your password.", "Password rules: a password is long", "Print an invoice"]


class Search(unittest.TestCase):
    def test_the_most_hits_come_first(self):
        self.assertEqual(Index(ARTICLES).search("PASSWORD"), [1, 0])

    def test_every_word_must_occur(self):
        self.assertEqual(Index(ARTICLES).search("reset pass*"), [0])
