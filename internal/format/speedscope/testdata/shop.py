"""Computes. Its arguments are the rounds, and the work of tax() in each."""
import sys


def price(n):
    x = 1
    for i in range(n * 10_000):
        x = (x * 31 + i) % 1_000_003


def tax(n):
    x = 1
    for i in range(n * 10_000):
        x = (x * 37 + i) % 1_000_033


for _ in range(int(sys.argv[1])):
    price(8)
    tax(int(sys.argv[2]))
