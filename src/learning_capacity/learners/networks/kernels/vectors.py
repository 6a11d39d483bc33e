"""Vector registers as a numba type. All that the kernels know of LLVM and the processor is here.

A vector is a run of adjacent floats that fills one or more registers. It has the four arithmetic
operators, and a scalar operand stands for that value in every lane. LLVM's own vectoriser does
not keep a tile of sums in registers across a loop, which is where the speed comes from.

Nothing here checks an index. Matrices are C-contiguous, and their owner pads them.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba import extending, literal_unroll, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

config: Any = numba.config
_FEATURES = binding.get_host_cpu_features().flatten()
_FEATURES = (_FEATURES if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
PROCESSOR = [config.CPU_NAME or binding.get_host_cpu_name(), _FEATURES]
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16

# A kernel allocates nothing, so it needs no reference counts. Fused multiply-add is its only
# liberty with floating point: NaN and infinity spread as they do in torch.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_INNER: Any = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
compiled: Any = numba.njit(**_INNER)
inlined: Any = numba.njit(**_INNER | {"forceinline": True})

# An intrinsic is written for the compiler, and is called without its first argument.
intrinsic: Any = extending.intrinsic
_INT = ir.IntType(32)
_REGISTER = ir.VectorType(ir.FloatType(), LANES)


class Vector(types.Type):
    def __init__(self, registers: int) -> None:
        self.registers = registers
        self.llvm = ir.ArrayType(_REGISTER, registers)
        super().__init__(f"Vector{registers}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of matrix[row, column], given as an operation's first three arguments."""
    matrix = context.make_array(signature.args[0])(context, builder, values[0])
    row_start = builder.mul(values[1], builder.extract_value(matrix.shape, 1))
    return builder.gep(matrix.data, [builder.add(row_start, values[2])])


def _register_addresses(builder: Any, start: Any, vector: Vector) -> list[Any]:
    first = builder.bitcast(start, _REGISTER.as_pointer())
    return [builder.gep(first, [_INT(index)]) for index in range(vector.registers)]


def _registers(context: Any, builder: Any, kind: Any, value: Any, count: int) -> list[Any]:
    """An operand as `count` registers. A scalar, or a single register, is repeated."""
    if isinstance(kind, Vector):
        return cgutils.unpack_tuple(builder, value, kind.registers) * (count // kind.registers)
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_REGISTER(ir.Undefined), scalar, _INT(0))
    return [builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))] * count


def _call(builder: Any, name: str, result: Any, arguments: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)


# Memory


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any, like: Any) -> Any:
    """The floats from matrix[row, column] on, as many as the vector `like` has."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = _register_addresses(builder, _address(context, builder, signature, values), like)
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in places])

    return like(matrix, types.intp, types.intp, like), emit


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Write a vector, or a single number, at matrix[row, column]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _address(context, builder, signature, values)
        if isinstance(value, Vector):
            for index, place in enumerate(_register_addresses(builder, start, value)):
                builder.store(builder.extract_value(values[3], index), place, align=4)
        else:
            builder.store(context.cast(builder, values[3], value, matrix.dtype), start)

    return types.void(matrix, types.intp, types.intp, value), emit


@intrinsic
def at(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column], without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values))

    return matrix.dtype(matrix, types.intp, types.intp), emit


@intrinsic
def copy_four(typing: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    """target.flat[place : place + 4] = source.flat[start : start + 4], in one move."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        old = builder.gep(context.make_array(source)(context, builder, values[0]).data, [values[1]])
        new = builder.gep(context.make_array(target)(context, builder, values[2]).data, [values[3]])
        cgutils.raw_memcpy(builder, new, old, cgutils.intp_t(4), 4)

    return types.void(source, types.intp, target, types.intp), emit


@intrinsic
def prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start bringing matrix[row, column] into the cache. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [place, _INT(0), _INT(3), _INT(1)])

    return types.void(matrix, types.intp, types.intp), emit


@intrinsic
def matrix_at(typing: Any, address: Any, rows: Any, columns: Any) -> Any:
    """The matrix of floats that starts at an integer address."""
    kind = types.float32[:, ::1]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix, size = context.make_array(kind)(context, builder), cgutils.intp_t(4)
        data = builder.inttoptr(values[0], matrix.data.type)
        strides = [builder.mul(values[2], size), size]
        context.populate_array(
            matrix, data=data, shape=values[1:], strides=strides, itemsize=size, meminfo=None
        )
        return matrix._getvalue()

    return kind(types.intp, types.intp, types.intp), emit


# Arithmetic


def _result(*operands: Any) -> Vector | None:
    vectors = [operand for operand in operands if isinstance(operand, Vector)]
    return max(vectors, key=lambda vector: vector.registers, default=None)


def _lane_by_lane(operation: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = signature.return_type.registers
        operands = (
            _registers(context, builder, kind, value, count)
            for kind, value in zip(signature.args, values, strict=True)
        )
        results = [operation(builder, *group) for group in zip(*operands, strict=True)]
        return cgutils.pack_array(builder, results)

    return emit


def _define(instruction: str, *operators: Any) -> None:
    emit = _lane_by_lane(lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))
    for symbol in operators:
        type_callable(symbol)(lambda context: lambda x, y: _result(x, y))
        for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(symbol, *kinds)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)


@intrinsic
def where_above(typing: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """In each lane, `yes` if a > b and else `no`. A NaN is above nothing."""
    emit = _lane_by_lane(lambda ll, a, b, yes, no: ll.select(ll.fcmp_ordered(">", a, b), yes, no))
    return _result(a, b, yes, no)(a, b, yes, no), emit  # type: ignore[misc]


@intrinsic
def sqrt(typing: Any, vector: Any) -> Any:
    name = f"llvm.sqrt.v{LANES}f32"
    return vector(vector), _lane_by_lane(lambda builder, x: _call(builder, name, _REGISTER, [x]))


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes of a one-register vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [ir.FloatType()(0), builder.extract_value(values[0], 0)]
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return _call(builder, name, ir.FloatType(), arguments, fastmath=["reassoc", "nsz"])

    return types.float32(Vector(1)), emit


# Widths


@intrinsic(prefer_literal=True)
def zeros(typing: Any, registers: Any) -> Any:
    """A vector of zeros. The number of registers must be a constant."""
    if not isinstance(registers, types.IntegerLiteral):
        return None
    vector = Vector(registers.literal_value)
    return vector(registers), lambda *_: vector.llvm(None)


@intrinsic
def length(typing: Any, vector: Any) -> Any:
    return types.intp(vector), lambda *_: cgutils.intp_t(vector.registers * LANES)


def in_strips(most: int, multiple: int = 1) -> Callable[[Any], Any]:
    """Turn `step(zero, column, *arguments)` into `sweep(width, *arguments)`.

    The sweep cuts `width` columns into strips of at most `most` registers, and calls `step` with
    each one's first column and a vector of zeros as wide as it. `step` is compiled for every such
    width, so one kernel serves all networks and still holds its sums in registers.
    """
    unit, widest = multiple * LANES, most // multiple
    vectors = [Vector(count * multiple) for count in range(1, widest + 1)]

    @intrinsic
    def every_width(typing: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            parts = [vector.llvm(None) for vector in vectors]
            return context.make_tuple(builder, signature.return_type, parts)

        return types.Tuple(vectors)(), emit

    def decorate(function: Any) -> Any:
        step = compiled(function)

        @compiled
        def sweep(width: int, *arguments: Any) -> None:
            column, choices = 0, every_width()
            while column < width:
                left = (width - column) // unit
                strips = (left + widest - 1) // widest
                size = (left + strips - 1) // strips * unit  # even strips: no thin last one
                for zero in literal_unroll(choices):
                    if length(zero) == size:
                        step(zero, column, *arguments)
                column += size

        return sweep

    return decorate
