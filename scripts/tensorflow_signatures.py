"""Writes src/graph_model/ops/signature_table.cpp from the op definitions of the installed TensorFlow.

Run it from the repository's root after adding an op.
"""

import pathlib
import re

import tensorflow as tf
from tensorflow.core.framework import attr_value_pb2, op_def_pb2, types_pb2
from tensorflow.python.framework import op_def_registry

OPS = pathlib.Path("src/graph_model/ops")


def op_names() -> list[str]:
    names: list[str] = []
    for path in OPS.glob("*_ops.cpp"):
        table = path.read_text().split("kOps[]")[1]
        for row in re.finditer(r'^      \{((?:"[^"]*"\s*)+),', table, re.M):
            names += row[1].replace('"', " ").split()
    return sorted(names)


def value_text(value: attr_value_pb2.AttrValue) -> str:
    kind = value.WhichOneof("value")
    if kind == "list":
        return "[" + ",".join(map(str, value.list.i)) + "]"
    if kind == "s":
        return repr(value.s.decode())
    if kind == "type":
        return types_pb2.DataType.Name(value.type)
    if kind == "shape":
        return "?" if value.shape.unknown_rank else "<>"
    if kind == "f":
        return f"{value.f:g}f"
    return str(getattr(value, kind)).lower()


def attr_text(attr: op_def_pb2.OpDef.AttrDef) -> str:
    text = attr.name
    if attr.HasField("default_value"):
        text += "=" + value_text(attr.default_value)
    if attr.type == "string" and attr.allowed_values.list.s:
        text += ":" + "|".join(choice.decode() for choice in attr.allowed_values.list.s)
    return text


def output_text(output: op_def_pb2.OpDef.ArgDef, is_alone: bool) -> str:
    name = "" if is_alone else output.name
    dtype = output.type_attr or output.type_list_attr or types_pb2.DataType.Name(output.type)
    return f"{name}:{dtype}" + (f"*{output.number_attr}" if output.number_attr else "")


def fields(op: op_def_pb2.OpDef) -> tuple[str, ...]:
    shown = {name for arg in op.input_arg for name in (arg.type_attr, arg.type_list_attr, arg.number_attr)}
    return (
        " ".join(output_text(output, len(op.output_arg) == 1) for output in op.output_arg),
        " ".join(attr_text(attr) for attr in op.attr if attr.name in shown),
        " ".join(attr_text(attr) for attr in op.attr if attr.name not in shown),
    )


def main() -> None:
    rows: dict[tuple[str, ...], list[str]] = {}
    for name in op_names():
        if (op := op_def_registry.get(name)) is not None:
            rows.setdefault(fields(op), []).append(name)
    lines = "".join('      {"' + '", "'.join((" ".join(names), *row)) + '"},\n' for row, names in rows.items())
    (OPS / "signature_table.cpp").write_text(
        f"// The op definitions of TensorFlow {tf.__version__}. scripts/tensorflow_signatures.py writes this file.\n"
        '#include "graph_model/ops/signature.h"\n\nnamespace weft::tf {\n\n'
        "std::span<const SignatureText> tensorflow_signatures() {\n  static constexpr SignatureText kRows[] = {\n"
        f"{lines}  }};\n  return kRows;\n}}\n\n}}  // namespace weft::tf\n"
    )


main()
