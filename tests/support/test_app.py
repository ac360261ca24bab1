"""Flags, logging and record files, rewritten by their rows. Flags and logging get a process of their own."""

import subprocess
import sys

import pytest

from tests.api.row_rewriter import rewrite
from tests.api.tables import migrated_namespace
from transforms.bundle import bundle

MESSAGES = """
tf.logging.debug('said %s', 'debug')
tf.logging.info('said %s', 'info')
tf.logging.warn('said %s', 'warn')
tf.logging.fatal('said %s', 'fatal')
tf.logging.log(tf.logging.ERROR, 'said %s', 'error')
"""


def run(folder, source, *arguments):
    (folder / "tf2_support.py").write_text(bundle(["FLAGS", "run_app", "set_verbosity"]))
    (folder / "train.py").write_text(f"import absl.flags, absl.logging, tf2_support\n{rewrite(source)}")
    command = [sys.executable, "train.py", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def test_reading_a_flag_parses_the_command_line(tmp_path):
    source = """
FLAGS = tf.flags.FLAGS
tf.flags.DEFINE_integer(flag_name='steps', default_value=1, docstring='How many.')
tf.flags.DEFINE_float('rate', 0.5, 'How fast.', lower_bound=0)
FLAGS.steps *= 2
print(FLAGS.steps, FLAGS['rate'].value, 'rate' in FLAGS, FLAGS.flag_values_dict()['steps'])
"""
    assert run(tmp_path, source, "--steps=4", "--unknown").stdout == "8 0.5 True 8\n"


def test_run_app_finds_main_and_hands_it_the_unknown_flags(tmp_path):
    source = """
tf.flags.DEFINE_string('name', 'a', 'Which.')
def main(argv):
    print(tf.flags.FLAGS.name, argv[1:])
tf2_support.run_app()
"""
    assert run(tmp_path, source, "--name=b", "--unknown", "file").stdout == "b ['--unknown', 'file']\n"


@pytest.mark.parametrize("through_app", [False, True])
@pytest.mark.parametrize(
    ("level", "printed"),
    [
        ("tf.logging.INFO", "info warn fatal error"),
        ("tf.logging.ERROR", "fatal error"),
        ("10", "debug info warn fatal error"),
        ("'WARN'", "warn fatal error"),
        ("[tf.logging.DEBUG][0]", "debug info warn fatal error"),
    ],
)
def test_messages_print_at_the_verbosity_that_was_set(tmp_path, level, printed, through_app):
    body = MESSAGES.replace("\ntf", "\n    tf")
    start = "tf2_support.run_app()" if through_app else "main([])"
    result = run(tmp_path, f"tf.logging.set_verbosity({level})\ndef main(_):{body}{start}")
    assert [line.split()[-1] for line in result.stderr.splitlines() if "said" in line] == printed.split()


@pytest.mark.parametrize("compression", ["NONE", "GZIP"])
def test_records_are_read_back_also_while_tracing(tmp_path, compression):
    source = f"""
options = tf.python_io.TFRecordOptions(tf.python_io.TFRecordCompressionType.{compression})
with tf.python_io.TFRecordWriter(path, options) as writer:
    writer.write(b'first')
    writer.write(b'')
def read():
    found.append(list(tf.python_io.tf_record_iterator(path, options)))
"""
    namespace = {**migrated_namespace(), "path": str(tmp_path / "records"), "found": []}
    exec(rewrite(source), namespace)
    namespace["read"]()
    namespace["tf"].function(namespace["read"], autograph=False)()
    assert namespace["found"] == [[b"first", b""]] * 2
