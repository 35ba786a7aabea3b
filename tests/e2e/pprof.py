"""A pprof reader that shares nothing with pyprof's writer, and is as strict as any backend."""

import gzip
from pathlib import Path
from typing import NamedTuple

from google.protobuf import descriptor_pb2, message_factory

# Fields in the order of their numbers. The type is int64 unless given; * marks a repeated field.
SCHEMA = {
    "Profile": "sample_type:ValueType* sample:Sample* mapping:Mapping* location:Location* "
    "function:Function* string_table:bytes* drop_frames keep_frames time_nanos duration_nanos "
    "period_type:ValueType period comment* default_sample_type doc_url",
    "ValueType": "type unit",
    "Sample": "location_id:uint64* value* label:Label*",
    "Label": "key str num num_unit",
    "Mapping": "id:uint64 memory_start:uint64 memory_limit:uint64 file_offset:uint64 filename "
    "build_id has_functions:bool has_filenames:bool has_line_numbers:bool has_inline_frames:bool",
    "Location": "id:uint64 mapping_id:uint64 address:uint64 line:Line* is_folded:bool",
    "Line": "function_id:uint64 line column",
    "Function": "id:uint64 name system_name filename start_line",
}


def message_class(schema, root):
    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name=root, package=root, syntax="proto3")
    for message_name, fields in schema.items():
        message = file.message_type.add(name=message_name)
        for number, text in enumerate(fields.split(), 1):
            name, _, kind = text.rstrip("*").partition(":")
            label = Field.LABEL_REPEATED if text.endswith("*") else Field.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if kind in schema:
                field.type, field.type_name = Field.TYPE_MESSAGE, f".{root}.{kind}"
            else:
                field.type = Field.Type.Value(f"TYPE_{(kind or 'int64').upper()}")
    return message_factory.GetMessages([file])[f"{root}.{root}"]


ProfileMessage = message_class(SCHEMA, "Profile")


class Frame(NamedTuple):
    name: str
    file: str
    line: int
    start_line: int

    @property
    def is_marker(self):
        return self.name.startswith("[")

    @property
    def function(self):
        """The name without its qualifiers, which is the same on every Python version."""
        return self.name.rpartition(".")[2]


class Sample(NamedTuple):
    frames: tuple  # Outermost first.
    labels: dict
    values: dict  # By type; times are in seconds.

    @property
    def functions(self):
        return [frame.function for frame in self.frames]


class Samples(list):
    """Some of a profile's samples: `profile.where(thread="worker").under("parse").cpu`."""

    def under(self, *functions):
        """Those whose stack has all of these functions, in this order."""

        def matches(sample):
            remaining = iter(sample.functions)
            return all(function in remaining for function in functions)

        return Samples(filter(matches, self))

    def where(self, **labels):
        return Samples(sample for sample in self if labels.items() <= sample.labels.items())

    @property
    def readable(self):
        """Without what a stall, which can come at any moment, has made [unreadable]."""
        return Samples(sample for sample in self if sample.functions != ["[unreadable]"])

    def label_values(self, key):
        return {sample.labels.get(key) for sample in self}

    def total(self, value_type):
        return sum(sample.values[value_type] for sample in self)

    @property
    def cpu(self):
        return self.total("cpu")

    @property
    def wall(self):
        return self.total("wall")

    @property
    def frames(self):
        return {frame for sample in self for frame in sample.frames}

    def __repr__(self):
        heaviest = sorted(self, key=lambda sample: -max(sample.values.values()))[:12]
        return "".join(f"\n{s.values} {s.labels} {';'.join(s.functions[-8:])}" for s in heaviest)


class Profile(Samples):
    def __init__(self, data):
        message = ProfileMessage.FromString(gzip.decompress(data))
        self.strings = [text.decode("utf-8") for text in message.string_table]
        assert self.strings[:1] == [""]
        self._check_tables(message)

        self.types = [self._value_type(value_type) for value_type in message.sample_type]
        self.default_type = self._text(message.default_sample_type)
        self.period_type = self._value_type(message.period_type)
        self.period = message.period / 1e9
        self.start_time = message.time_nanos / 1e9
        self.duration = message.duration_nanos / 1e9
        self.comments = [self._text(comment) for comment in message.comment]

        functions = {function.id: function for function in message.function}
        frames = {
            location.id: [self._frame(functions[n.function_id], n.line) for n in location.line]
            for location in message.location
        }
        for sample in message.sample:
            stack = [frame for location in sample.location_id for frame in frames[location]]
            assert stack, "a sample has no stack"
            self.append(Sample(tuple(reversed(stack)), self._labels(sample), self._values(sample)))

    @classmethod
    def read(cls, path):
        return cls(Path(path).read_bytes())

    def _text(self, index):
        assert 0 <= index < len(self.strings)
        return self.strings[index]

    def _value_type(self, message):
        return f"{self._text(message.type)}/{self._text(message.unit)}"

    def _check_tables(self, message):
        for table in message.mapping, message.location, message.function:
            assert [entry.id for entry in table] == list(range(1, len(table) + 1))
        assert message.sample_type and message.mapping
        assert message.drop_frames == message.keep_frames == 0
        for mapping in message.mapping:
            self._text(mapping.filename), self._text(mapping.build_id)
        main = message.mapping[0]
        assert main.has_functions and main.has_filenames and main.has_line_numbers
        for location in message.location:
            assert 1 <= location.mapping_id <= len(message.mapping) and location.line
        for function in message.function:
            # With a system name, pprof would strip <module> and <lambda> down to nothing.
            assert self._text(function.name) and function.system_name == 0

    def _frame(self, function, line):
        name, file = self._text(function.name), self._text(function.filename)
        return Frame(name, file, line, function.start_line)

    def _labels(self, sample):
        labels = {}
        for label in sample.label:
            key = self._text(label.key)
            assert key and key not in labels and not key.startswith("pprof::")
            assert bool(label.str) != bool(label.num or label.num_unit), f"label {key}"
            self._text(label.num_unit)
            labels[key] = self._text(label.str) if label.str else label.num
        return labels

    def _values(self, sample):
        assert len(sample.value) == len(self.types) and min(sample.value) >= 0
        values = {}
        for value_type, value in zip(self.types, sample.value):
            name, unit = value_type.split("/")
            values[name] = value / 1e9 if unit == "nanoseconds" else value
        return values
