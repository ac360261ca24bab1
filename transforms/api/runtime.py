"""Errors, versions, devices and other things about TensorFlow itself."""

from __future__ import annotations

from transforms.api.builders import adapted, moved, refused, renamed, same
from transforms.api.rows import Kind, Row

PYTHON = Kind.PYTHON

ROWS: list[Row] = [
    *same(PYTHON, "", "__file__ __git_version__ __version__ config errors get_logger sysconfig version"),
    *moved(
        PYTHON,
        "",
        "version",
        """COMPILER_VERSION GIT_VERSION GRAPH_DEF_VERSION GRAPH_DEF_VERSION_MIN_CONSUMER
        GRAPH_DEF_VERSION_MIN_PRODUCER VERSION""",
    ),
    *moved(PYTHON, "", "sysconfig", "CXX11_ABI_FLAG MONOLITHIC_BUILD"),
    *same(PYTHON, "autograph", "experimental.do_not_convert set_verbosity"),
    *same(
        PYTHON,
        "compat",
        """as_bytes as_str as_str_any as_text bytes_or_text_types complex_types dimension_at_index
        dimension_value forward_compatibility_horizon forward_compatible integral_types
        path_to_str real_types""",
    ),
    *same(
        PYTHON,
        "test",
        """gpu_device_name is_built_with_cuda is_built_with_gpu_support is_built_with_rocm is_gpu_available
        main""",
    ),
    *same(PYTHON, "train", "Coordinator"),
    *renamed(PYTHON, {"OpError": "errors.OpError"}),
    *adapted(
        "python.client.device_lib.list_local_devices",
        "config.list_logical_devices",
        "| session_config=",
        PYTHON,
    ),
    *refused("config.experimental_list_devices", "call tf.config.list_logical_devices", PYTHON),
    *refused(
        "errors.error_code_from_exception_type errors.exception_type_from_error_code "
        "errors.raise_exception_on_not_ok_status",
        "catch or raise the classes in tf.errors directly",
        PYTHON,
    ),
    *refused(
        "load_library load_op_library load_file_system_library", "rebuild the library against TF2", PYTHON
    ),
    *refused("test", "tests that open a session need rewriting by hand, on eager tensors", PYTHON),
]
