import unittest

from roman import parse


class Parse(unittest.TestCase):
    def test_a_smaller_letter_ahead_is_subtracted(self):
        self.assertEqual(parse("MCMXCIV"), 1994)

    def test_a_repeated_letter_is_added(self):
        self.assertEqual(parse("XXIII"), 23)
