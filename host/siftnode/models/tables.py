"""The bytes of the tables that `siftcore.layers` reads, to and from integer arrays."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np

from siftcore.compilers import as_buffer

OFFSET = 32768


def pack_signed(values: np.ndarray) -> bytes:
    return (np.rint(values) + OFFSET).astype("<u2").tobytes()


def unpack_signed(table: np.ndarray, count: int = -1, start: int = 0) -> np.ndarray:
    return np.frombuffer(table, "<u2", count, start).astype(np.int64) - OFFSET


def widen(rows: np.ndarray) -> np.ndarray:
    """Pad rows with zeros to a multiple of four, which the kernels take at a time."""
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))


@dataclass(frozen=True)
class Weights:
    """clamp((rows @ values + biases) >> shift, limit)"""

    rows: np.ndarray
    biases: np.ndarray
    shift: int
    limit: int

    def pack(self) -> np.ndarray:
        parts = [struct.pack("<3i", len(self.rows), self.shift, self.limit)]
        for row, bias in zip(widen(self.rows), self.biases, strict=True):
            parts.append(struct.pack("<i", bias))
            used = row.reshape(-1, 4).any(axis=1)
            edges = 4 * np.flatnonzero(np.diff(used, prepend=False, append=False))
            for start, end in edges.reshape(-1, 2):
                parts += [struct.pack("<2H", start, end - start), pack_signed(row[start:end])]
            parts.append(bytes(4))
        return as_buffer(b"".join(parts))

    @classmethod
    def unpack(cls, table: np.ndarray, count: int, width: int) -> Self:
        """Raises ValueError or struct.error unless the table has this shape."""
        stated, shift, limit = struct.unpack_from("<3i", table.data)
        if stated != count or not 0 <= shift < 32:
            raise ValueError("a layer has the wrong header")
        rows = widen(np.zeros((count, width), np.int64))
        biases = np.zeros(count, np.int64)
        at = 12
        for index in range(count):
            biases[index], start, length = struct.unpack_from("<i2H", table.data, at)
            at += 8
            while length:
                if length % 4:
                    raise ValueError("a run of weights is not a multiple of four")
                rows[index, start : start + length] = unpack_signed(table, length, at)
                at += 2 * length + 4
                start, length = struct.unpack_from("<2H", table.data, at - 4)
        return cls(rows[:, :width], biases, shift, limit)


@dataclass(frozen=True)
class Centres:
    """min((squared distance / 16 + offsets) >> shift, limit)"""

    rows: np.ndarray
    offsets: np.ndarray
    shift: int
    limit: int

    def pack(self) -> np.ndarray:
        rows = widen(self.rows)
        parts = [struct.pack("<4i", len(rows), self.shift, self.limit, rows.shape[1])]
        for row, offset in zip(rows, self.offsets, strict=True):
            parts += [struct.pack("<i", offset), pack_signed(row)]
        return as_buffer(b"".join(parts))

    @classmethod
    def unpack(cls, table: np.ndarray, count: int, width: int) -> Self:
        """Raises ValueError or struct.error unless the table has this shape."""
        stated, shift, limit, stored = struct.unpack_from("<4i", table.data)
        if (stated, stored) != (count, width) or width % 4 or not 0 <= shift < 32:
            raise ValueError("a layer has the wrong header")
        rows = np.frombuffer(table, [("offset", "<i4"), ("centre", "<u2", (width,))], count, 16)
        return cls(rows["centre"].astype(np.int64) - OFFSET, rows["offset"], shift, limit)
