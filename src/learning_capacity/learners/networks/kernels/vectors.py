"""Vector registers as a numba type. All that the kernels know of LLVM and the processor is here.

A vector is a run of adjacent floats that fills one or more registers. It has the four arithmetic
operators, and a scalar operand stands for that value in every lane. LLVM's own vectoriser does
not keep a tile of sums in registers across a loop, which is where the speed comes from.

Nothing here checks an index. Matrices are C-contiguous, and their owner pads them.

Most functions here are numba intrinsics. At compile time, an intrinsic gets the types of its
arguments, and returns its signature and a function `emit` that writes its LLVM instructions. A
kernel calls it without the first parameter, `typing`.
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


def _processor_features() -> list[str]:
    """Return the instruction sets that numba compiles for, such as "+avx2"."""
    if config.CPU_FEATURES is not None:
        return config.CPU_FEATURES.split(",")
    return binding.get_host_cpu_features().flatten().split(",")


def _floats_per_register(features: list[str]) -> int:
    if "+avx512f" in features:
        return 16
    if "+avx" in features:
        return 8
    return 4


_FEATURES = _processor_features()
PROCESSOR = [config.CPU_NAME or binding.get_host_cpu_name(), _FEATURES]
LANES = _floats_per_register(_FEATURES)
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16

# A kernel allocates nothing, so it needs no reference counts. Fused multiply-add is its only
# liberty with floating point: NaN and infinity spread as they do in torch.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_INNER: Any = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# Decorators for the functions that kernels call.
compiled: Any = numba.njit(**_INNER)
inlined: Any = numba.njit(**_INNER | {"forceinline": True})

intrinsic: Any = extending.intrinsic
_FLOAT_BYTES = 4
_INT = ir.IntType(32)
_REGISTER = ir.VectorType(ir.FloatType(), LANES)


class Vector(types.Type):
    """The numba type of so many adjacent registers of floats."""

    def __init__(self, registers: int) -> None:
        self.registers = registers
        self.llvm = ir.ArrayType(_REGISTER, registers)
        super().__init__(f"Vector{registers}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    """Tells numba which LLVM type holds a `Vector`."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return the address of matrix[row, column], which are the first three of the `values`."""
    array, row, column = values[:3]
    matrix = context.make_array(signature.args[0])(context, builder, array)
    row_start = builder.mul(row, builder.extract_value(matrix.shape, 1))
    return builder.gep(matrix.data, [builder.add(row_start, column)])


def _register_addresses(builder: Any, start: Any, vector: Vector) -> list[Any]:
    """Return the address of each register of a vector that lies in memory from `start` on."""
    first = builder.bitcast(start, _REGISTER.as_pointer())
    return [builder.gep(first, [_INT(index)]) for index in range(vector.registers)]


def _registers(context: Any, builder: Any, kind: Any, value: Any, count: int) -> list[Any]:
    """Return an operand as `count` registers. A scalar, or a single register, is repeated."""
    if isinstance(kind, Vector):
        return cgutils.unpack_tuple(builder, value, kind.registers) * (count // kind.registers)
    scalar = context.cast(builder, value, kind, types.float32)
    in_first_lane = builder.insert_element(_REGISTER(ir.Undefined), scalar, _INT(0))
    all_from_first_lane = ir.VectorType(_INT, LANES)(None)
    return [builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first_lane)] * count


def _call(builder: Any, name: str, result: Any, arguments: list[Any], **options: Any) -> Any:
    """Emit a call of one of LLVM's built-in functions, which returns the type `result`."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)


# Memory


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any, like: Any) -> Any:
    """Return the floats from matrix[row, column] on, as many as the vector `like` has."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _address(context, builder, signature, values)
        addresses = _register_addresses(builder, start, like)
        registers = [builder.load(address, align=_FLOAT_BYTES) for address in addresses]
        return cgutils.pack_array(builder, registers)

    return like(matrix, types.intp, types.intp, like), emit


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Write a vector, or a single number, at matrix[row, column]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _address(context, builder, signature, values)
        if isinstance(value, Vector):
            for index, address in enumerate(_register_addresses(builder, start, value)):
                builder.store(builder.extract_value(values[3], index), address, align=_FLOAT_BYTES)
        else:
            builder.store(context.cast(builder, values[3], value, matrix.dtype), start)

    return types.void(matrix, types.intp, types.intp, value), emit


@intrinsic
def at(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return matrix[row, column], without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values))

    return matrix.dtype(matrix, types.intp, types.intp), emit


@intrinsic
def copy_four(typing: Any, source: Any, start: Any, target: Any, offset: Any) -> Any:
    """target.flat[offset : offset + 4] = source.flat[start : start + 4], in one move."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source_data = context.make_array(source)(context, builder, values[0]).data
        target_data = context.make_array(target)(context, builder, values[2]).data
        source_address = builder.gep(source_data, [values[1]])
        target_address = builder.gep(target_data, [values[3]])
        cgutils.raw_memcpy(builder, target_address, source_address, cgutils.intp_t(4), _FLOAT_BYTES)

    return types.void(source, types.intp, target, types.intp), emit


@intrinsic
def prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start bringing matrix[row, column] into the cache. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        options = [_INT(0), _INT(3), _INT(1)]  # for reading, into all caches, as data
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, *options])

    return types.void(matrix, types.intp, types.intp), emit


@intrinsic
def matrix_at(typing: Any, address: Any, rows: Any, columns: Any) -> Any:
    """Return the matrix of floats that starts at an integer address."""
    kind = types.float32[:, ::1]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix = context.make_array(kind)(context, builder)
        size = cgutils.intp_t(_FLOAT_BYTES)
        data = builder.inttoptr(values[0], matrix.data.type)
        strides = [builder.mul(values[2], size), size]
        context.populate_array(
            matrix, data=data, shape=values[1:], strides=strides, itemsize=size, meminfo=None
        )
        return matrix._getvalue()

    return kind(types.intp, types.intp, types.intp), emit


# Arithmetic


def _widest(*operands: Any) -> Vector | None:
    """Return the widest vector among the operands' types, which is the type of the result."""
    vectors = [operand for operand in operands if isinstance(operand, Vector)]
    return max(vectors, key=lambda vector: vector.registers, default=None)


def _lane_by_lane(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Return an `emit` that applies `operation(builder, *registers)` to each register in turn."""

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
    """Make these Python operators mean this LLVM instruction, for vectors and scalars."""

    def operation(builder: Any, x: Any, y: Any) -> Any:
        return getattr(builder, instruction)(x, y, flags=["contract"])

    emit = _lane_by_lane(operation)
    for symbol in operators:
        type_callable(symbol)(lambda context: lambda x, y: _widest(x, y))
        for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(symbol, *kinds)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)


@intrinsic
def where_above(typing: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """Return, in each lane, `yes` if a > b and else `no`. A NaN is above nothing."""

    def operation(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), yes, no)

    return _widest(a, b, yes, no)(a, b, yes, no), _lane_by_lane(operation)  # type: ignore[misc]


@intrinsic
def sqrt(typing: Any, vector: Any) -> Any:
    name = f"llvm.sqrt.v{LANES}f32"
    return vector(vector), _lane_by_lane(lambda builder, x: _call(builder, name, _REGISTER, [x]))


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes of a one-register vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [ir.FloatType()(0), builder.extract_value(values[0], 0)]
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return _call(builder, name, ir.FloatType(), arguments, fastmath=["reassoc", "nsz"])

    return types.float32(Vector(1)), emit


# Widths


@intrinsic(prefer_literal=True)
def zeros(typing: Any, registers: Any) -> Any:
    """Return a vector of zeros. The number of registers must be a constant."""
    if not isinstance(registers, types.IntegerLiteral):
        return None
    vector = Vector(registers.literal_value)
    return vector(registers), lambda *_: vector.llvm(None)


@intrinsic
def length(typing: Any, vector: Any) -> Any:
    """Return the number of floats in a vector."""
    return types.intp(vector), lambda *_: cgutils.intp_t(vector.registers * LANES)


def in_strips(most: int, multiple: int = 1) -> Callable[[Any], Any]:
    """Turn `step(zero, column, *arguments)` into `sweep(width, *arguments)`.

    The sweep cuts `width` columns into strips of at most `most` registers, and calls `step` with
    each one's first column and a vector of zeros as wide as it. `step` is compiled for every such
    width, so one kernel serves all networks and still holds its sums in registers. A strip's
    number of registers is a multiple of `multiple`.
    """
    unit = multiple * LANES  # floats
    widest = most // multiple  # units
    vectors = [Vector(count * multiple) for count in range(1, widest + 1)]

    @intrinsic
    def every_width(typing: Any) -> Any:
        """Return a tuple with a vector of zeros for each possible width."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            parts = [vector.llvm(None) for vector in vectors]
            return context.make_tuple(builder, signature.return_type, parts)

        return types.Tuple(vectors)(), emit

    def decorate(function: Any) -> Any:
        step = compiled(function)

        @compiled
        def sweep(width: int, *arguments: Any) -> None:
            choices = every_width()
            column = 0
            while column < width:
                units_left = (width - column) // unit
                strips = (units_left + widest - 1) // widest
                size = (units_left + strips - 1) // strips * unit  # even, with no thin last one
                for zero in literal_unroll(choices):
                    if length(zero) == size:
                        step(zero, column, *arguments)
                column += size

        return sweep

    return decorate
