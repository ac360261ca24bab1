"""Files, records and parsing."""

from __future__ import annotations

from transforms.api.builders import adapted, moved, renamed, same
from transforms.api.rows import Kind, Row

OP, PYTHON = Kind.OP, Kind.PYTHON

_FEATURES = "FixedLenFeature FixedLenSequenceFeature SparseFeature VarLenFeature"
_NOW_IN_IO = """decode_base64 decode_compressed decode_json_example deserialize_many_sparse encode_base64
    matching_files parse_single_sequence_example parse_tensor read_file serialize_tensor"""

_PARSING = [
    *same(PYTHON, "io", _FEATURES),
    *moved(PYTHON, "", "io", _FEATURES),
    *moved(OP, "", "io", _NOW_IN_IO),
    *same(
        OP,
        "io",
        f"""{_NOW_IN_IO} decode_and_crop_jpeg decode_bmp decode_gif decode_image decode_jpeg decode_png
        decode_proto encode_jpeg encode_proto extract_jpeg_shape is_jpeg parse_sequence_example""",
    ),
    *adapted("write_file io.write_file", "io.write_file", "filename contents name", Kind.EFFECT),
    *adapted(
        "decode_csv io.decode_csv",
        "io.decode_csv",
        "records record_defaults field_delim use_quote_delim | name na_value select_cols",
    ),
    *adapted(
        "decode_raw io.decode_raw",
        "io.decode_raw",
        "input_bytes out_type little_endian | name bytes=input_bytes",
    ),
]
for _name in ("parse_example", "parse_single_example"):
    _PARSING += adapted(f"{_name} io.{_name}", f"io.{_name}", "serialized features | name example_names")
for _name in ("serialize_many_sparse", "serialize_sparse"):
    _PARSING += adapted(f"{_name} io.{_name}", f"io.{_name}", "sp_input | name out_type")

_RECORDS = [
    *same(
        PYTHON,
        "train",
        "BytesList Example Feature FeatureList FeatureLists Features FloatList Int64List SequenceExample",
    ),
    *same(PYTHON, "io", "TFRecordOptions TFRecordWriter"),
    *moved(PYTHON, "python_io", "io", "TFRecordOptions TFRecordWriter"),
    *renamed(
        PYTHON,
        {
            "python_io.tf_record_iterator io.tf_record_iterator": "tf2_support.tf_record_iterator",
            "python_io.TFRecordCompressionType io.TFRecordCompressionType": "tf2_support.RecordCompression",
        },
    ),
]

_GFILE = {
    "Copy": ("copy", "oldpath=src newpath=dst overwrite"),
    "DeleteRecursively": ("rmtree", "dirname=path"),
    "Exists": ("exists", "filename=path"),
    "Glob": ("glob", "filename=pattern"),
    "IsDirectory": ("isdir", "dirname=path"),
    "ListDirectory": ("listdir", "dirname=path"),
    "MakeDirs": ("makedirs", "dirname=path"),
    "MkDir": ("mkdir", "dirname=path"),
    "Remove": ("remove", "filename=path"),
    "Rename": ("rename", "oldname=src newname=dst overwrite"),
    "Stat": ("stat", "filename=path"),
    "Walk": ("walk", "top in_order=topdown"),
}

_FILES = [
    *same(PYTHON, "io", "gfile"),
    *renamed(PYTHON, {"gfile.FastGFile gfile.GFile gfile.Open": "io.gfile.GFile"}),
    *(
        row
        for old, (new, signature) in _GFILE.items()
        for row in adapted(f"gfile.{old}", f"io.gfile.{new}", signature, PYTHON)
    ),
]

ROWS: list[Row] = [*_PARSING, *_RECORDS, *_FILES]
