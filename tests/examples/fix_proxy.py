"""Passes a FIX connection on, and loses whole messages.

usage: fix_proxy.py ADDRESS PORT VENUE_PORT EVERY [OTHER_DESK]
Every so many orders one is lost, and every so many reports one is lost or garbled. The other desk
logs on under that name, and trades 30 shares with each order that has passed.
"""
import re
import select
import socket
import sys
import time

WHOLE = re.compile(rb"8=FIX.*?\x0110=\d{3}\x01", re.S)
address = sys.argv[1]
port, venue_port, every = map(int, sys.argv[2:5])
counts = {b"D": 0, b"8": 0}


class Desk:
    def __init__(self, name):
        self.name, self.number = name, 0
        self.link = socket.create_connection((address, venue_port))
        self.send("A", "98=0|108=600|")

    def send(self, kind, fields):
        self.number += 1
        now = time.strftime("%Y%m%d-%H:%M:%S", time.gmtime())
        body = f"35={kind}|34={self.number}|49={self.name}|56=BROKER|52={now}|{fields}"
        text = f"8=FIX.4.2|9={len(body)}|{body}".replace("|", "\x01").encode()
        self.link.sendall(text + b"10=%03d\x01" % (sum(text) % 256))

    def meet(self, message):
        order = dict(field.split("=", 1) for field in message.decode().split("\x01")[:-1])
        if order["35"] == "D" and order["54"] == "1":
            self.send("D", f"11={self.number}|21=1|55={order['55']}|54=2|38=30|40=2|44={order['44']}|")


desk = Desk(sys.argv[5]) if sys.argv[5:] else None


def mangle(message):
    kind = re.search(rb"\x0135=(\w+)", message).group(1)
    if kind not in counts or b"\x0143=Y" in message:
        return message
    counts[kind] += 1
    if counts[kind] % every:
        return message
    print("lost", kind.decode(), flush=True)
    return message.replace(b"\x0155=", b"\x0156=") if kind == b"8" and counts[kind] // every % 2 else b""


def carry(trader, venue):
    """Until an end closes or the trader connects again, since a killed AF_XDP port sends no FIN."""
    other = {trader: venue, venue: trader}
    waiting = {trader: b"", venue: b""}
    while True:
        for end in select.select([*other, listener], [], [], 120)[0] or [listener]:
            data = end is not listener and end.recv(65536)
            if not data:
                return
            waiting[end] += data
            while found := WHOLE.match(waiting[end]):
                waiting[end] = waiting[end][found.end():]
                message = mangle(found.group())
                other[end].sendall(message)
                if desk and message and end is trader:
                    desk.meet(message)


with socket.create_server((address, port)) as listener:
    listener.settimeout(120)
    while True:
        with listener.accept()[0] as trader:
            try:
                with socket.create_connection((address, venue_port)) as venue:
                    carry(trader, venue)
            except OSError:
                pass
        time.sleep(0.1)  # so that the venue sees the old connection end first
