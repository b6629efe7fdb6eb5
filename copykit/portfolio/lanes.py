"""The tree's innermost loop, in LLVM's portable vectors.

The compiler will not keep a block of sums in registers by itself, and doing so is five times faster.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 128


@intrinsic
def add_at_most(
    _: Any,
    cells: Any,
    at: Any,
    into: Any,
    tiles: Any,
    offset: Any,
    rows: Any,
    first: Any,
    last: Any,
    sign: Any,
) -> Any:
    """On flat int16 arrays, with every slice LANES long:

    found = sum(tiles[row + offset :] <= cells[at:] for row in rows[first:last])
    cells[into:] += sign * found
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = [context.make_array(signature.args[i])(context, builder, values[i]).data for i in (0, 3, 5)]
        (cells, tiles, rows), (_, at, into, _, offset, _, first, last, sign) = arrays, values
        vector = ir.VectorType(ir.IntType(16), LANES)

        def lanes(data: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

        ranks = builder.load(lanes(cells, at), align=2)
        found = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, last, start=first) as loop:
            row = builder.load(builder.gep(rows, [loop.index]))
            tile = builder.load(lanes(tiles, builder.add(row, offset)), align=2)
            hits = builder.zext(builder.icmp_signed("<=", tile, ranks), vector)
            builder.store(builder.add(builder.load(found), hits), found)
        target, total = lanes(cells, into), builder.load(found)
        change = builder.select(builder.icmp_signed("<", sign, sign.type(0)), builder.neg(total), total)
        builder.store(builder.add(builder.load(target, align=2), change), target, align=2)

    index = types.intp
    return types.void(cells, index, index, tiles, index, rows, index, index, index), build
