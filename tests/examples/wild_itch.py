#!/usr/bin/env python3
"""usage: wild_itch.py SEED COUNT > FILE

A BinaryFILE of messages that no exchange would send: few references, used over and over; extreme
prices and sizes; odd symbols; unknown, short and long messages.
"""
import random
import struct
import sys

rng = random.Random(int(sys.argv[1]))
REFERENCES = [0, 2**64 - 1, 2**63, 2**32] + [i << rng.choice([0, 16, 32, 48]) for i in range(400)]
SYMBOLS = [b"AAPL", b"", b"=SUM(A1)", b'A,"B', b"\x00\xff", b" X", b"A B", b"9", b"@", b"`{"]


def reference():
    return struct.pack(">Q", rng.choice(REFERENCES))


def number():
    return struct.pack(">I", rng.choice([0, 1, 100, 2**32 - 1, 2**31, rng.randrange(40)]))


def symbol():
    return rng.choice(SYMBOLS).ljust(8)


def order():
    return reference() + rng.choice([b"B", b"S"] * 9 + [b"?"]) + number() + symbol() + number()


BODIES = {
    "A": order,
    "F": lambda: order() + b"MPID",
    "P": lambda: order() + bytes(8),
    "D": reference,
    "X": lambda: reference() + number(),
    "E": lambda: reference() + number() + bytes(8),
    "C": lambda: reference() + number() + bytes(8) + rng.choice([b"Y", b"N"]) + number(),
    "U": lambda: reference() + reference() + number() + number(),
    "Q": lambda: rng.choice([bytes(8), b"\xff" * 8]) + symbol() + number() + bytes(9),
    "R": lambda: symbol() + bytes(20),
    "H": lambda: symbol() + b"T     ",
    "S": lambda: b"O",
    "z": lambda: bytes(rng.randrange(300)),
}

for _ in range(int(sys.argv[2])):
    kind = rng.choice(list(BODIES) + ["A", "A", "A", "U"])
    locate = rng.choice([0, 1, 2, 65535, rng.randrange(300)])
    message = kind.encode() + struct.pack(">H", locate) + bytes(8) + BODIES[kind]()
    message = rng.choice([message] * 30 + [message[:-1], message[:1], message + b"more"])
    sys.stdout.buffer.write(struct.pack(">H", len(message)) + message)
