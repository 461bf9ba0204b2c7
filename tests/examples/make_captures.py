#!/usr/bin/env python3
"""usage: make_captures.py DAY OTHER_DAY    writes captures of two BinaryFILEs into this folder
       make_captures.py --long KIND        writes more than replay can hold to standard output
"""
import random
import struct
import sys

HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 101)
rng = random.Random(1)


def frame(payload, protocol=17):
    size = 28 + len(payload)
    ip = struct.pack(">BxH4xBBxxII", 0x45, size, 1, protocol, 0x7F000001, 0x7F000001)
    return struct.pack("<4I", 1, 0, size, size) + ip + struct.pack(">HHHxx", 1, 26477, size - 20) + payload


def mold(first, messages, session=b"VENUE1"):
    blocks = b"".join(struct.pack(">H", len(message)) + message for message in messages)
    return frame(session.ljust(10) + struct.pack(">QH", first, len(messages)) + blocks)


def read(path):
    with open(path, "rb") as file:
        data = file.read()
    at, messages = 0, []
    while size := int.from_bytes(data[at:at + 2], "big"):
        messages.append(data[at + 2:at + 2 + size])
        at += 2 + size
    return messages


def line(messages, per_packet, session=b"VENUE1"):
    return [mold(at + 1, messages[at:at + per_packet], session) for at in range(0, len(messages), per_packet)]


def write(name, frames):
    with open(name + ".pcap", "wb") as file:
        file.write(HEADER + b"".join(frames))


def write_all(day, other):
    a, b = line(day, 5), line(day, 7)
    write("clean", a)

    # Line B packs differently and comes later; each line loses packets where the other does not.
    timed = [(5 * n, each) for n, each in enumerate(a) if n % 70 > 3]
    timed += [(7 * n + rng.randrange(10, 200), each) for n, each in enumerate(b) if n % 50 != 25]
    write("late_b", [each for _, each in sorted(timed)])

    # What a trader records beside the feed: a request, a probe, an order, a TCP segment, a stray.
    noise = [frame(b"VENUE1    " + struct.pack(">QH", 1, 9)), frame(b"~~~PROBE~~" + bytes(10) + b"\1" * 40),
             frame(b"\0\x32UO" + b"0" * 48), frame(other[9], 6), frame(bytes(20)), frame(bytes(19) + b"\1\0\0")]
    write("rerequested", noise + a[3000:4000] + noise + a[:3000] + a[4010:5000] + a[4000:4010] + a[5000:])
    write("shuffled", rng.sample(a, len(a)))
    write("late_start", a[2:])
    write("gaps", a[:4000] + a[4001:5000] + a[5002:])
    write("lost_tail", a[:-1] + [mold(len(day) + 1, [])])
    write("venues", [each for pair in zip(a, line(other, 5, b"VENUE2")) for each in pair])
    write("one_name", [each for pair in zip(a, line(other, 5)) for each in pair])
    write("restart", a + line(other, 5))


def write_long(kind):
    """The first 100 messages come after 300 MB of others, or if "asking", half of them meanwhile."""
    out, count = sys.stdout.buffer, 5000
    opening, filler = b"S" + bytes(10) + b"O", b"z" * 60000
    out.write(HEADER)
    asked = 0
    for n in range(count):
        out.write(mold(101 + n, [filler]))
        if kind == "asking" and n % 100 == 0:
            asked += 1
            out.write(mold(asked, [opening]))
    for n in range(asked + 1, 101):
        out.write(mold(n, [opening]))
    for n in range(4400, count):
        out.write(mold(101 + n, [filler]))
    out.write(mold(101 + count, [opening]))


if sys.argv[1] == "--long":
    write_long(sys.argv[2])
else:
    write_all(read(sys.argv[1]), read(sys.argv[2]))
