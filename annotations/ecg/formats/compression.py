"""The lossless codings that Philips XML and SCP-ECG pack their samples with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from annotations.ecg.formats.contents import Damaged

Integers = NDArray[np.int64]

_LZW_BITS = 10
_LZW_END = 2**_LZW_BITS - 1


@dataclass(frozen=True)
class Code:
    """What a Huffman prefix means: a value, a value in the `extra_bits` that follow, or a switch to table `value`."""

    value: int = 0
    extra_bits: int = 0
    switches_table: bool = False


HuffmanTable = dict[str, Code]  # Keyed by the prefix, as a string of 0 and 1.


def undo_differences(differences: Integers, order: int) -> Integers:
    """Samples from their differences of this order. The first `order` entries are samples already."""
    values = differences.astype(np.int64)
    if order == 2:
        values[1:2] -= 2 * values[:1]
    for _ in range(order):
        values = np.cumsum(values)
    return values.astype(np.int16).astype(np.int64)  # Encoders work in 16 bits and let them overflow.


def huffman_decode(data: bytes, tables: Sequence[HuffmanTable], count: int) -> Integers:
    """At most `count` values, starting in the first table."""
    bits = "".join(f"{byte:08b}" for byte in data)
    table, values = tables[0], list[int]()
    start, end = 0, 1
    while len(values) < count and end <= len(bits):
        code = table.get(bits[start:end])
        if code is None:
            if end - start > 32:
                raise Damaged("its samples do not fit its Huffman table")
        elif code.switches_table:
            table, start = tables[code.value - 1], end
        elif end + code.extra_bits > len(bits):
            break
        else:
            extra = bits[end : end + code.extra_bits]
            values.append(int(extra, 2) - (int(extra[0]) << len(extra)) if extra else code.value)
            start = end = end + code.extra_bits
        end += 1
    return np.array(values, dtype=np.int64)


def lzw_decode(data: bytes, limit: int) -> bytes:
    """LZW with fixed 10-bit codes and a dictionary that is never reset. More than `limit` bytes are refused."""
    # No code stands for less than a byte, so anything beyond this much input is over the limit anyway.
    bits = np.unpackbits(np.frombuffer(data[: 2 * limit + _LZW_BITS], np.uint8))
    codes = bits[: bits.size - bits.size % _LZW_BITS].reshape(-1, _LZW_BITS) @ (1 << np.arange(_LZW_BITS))[::-1]
    words = [bytes([byte]) for byte in range(256)]
    output, previous = bytearray(), b""
    for code in codes.tolist():
        if code == _LZW_END:
            break
        if code > len(words) - (not previous):
            raise Damaged("its compressed samples cannot be unpacked")
        word = words[code] if code < len(words) else previous + previous[:1]
        if previous and len(words) < _LZW_END:
            words.append(previous + word[:1])
        output += word
        previous = word
        if len(output) > limit:
            raise Damaged("a lead has more samples than it announces")
    return bytes(output)
