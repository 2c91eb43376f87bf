import unittest

from sample_prices import discounted


class Discounts(unittest.TestCase):
    def test_no_discount(self) -> None:
        self.assertEqual(discounted(80, 0), 80)

    def test_a_quarter_off(self) -> None:
        self.assertEqual(discounted(80, 25), 60)


if __name__ == "__main__":
    unittest.main()
