import struct


def chi(row: bytes) -> bytes:
    a = struct.unpack("<5I", row)
    return struct.pack("<5I", *(a[x] ^ (~a[(x + 1) % 5] & a[(x + 2) % 5]) for x in range(5)))
