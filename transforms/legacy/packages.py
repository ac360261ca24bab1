"""Warns of what other packages have removed, where no new name does the same."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms.findings import Code, Finding, finding_at
from transforms.legacy.flows import last_name
from transforms.legacy.renamed import PACKAGES, PYTHON_3
from transforms.legacy.sources import Source, argument, constant_of

_PILLOW = "use PIL.Image"
# By full name: what removed it, and what to do. A module's entry covers its members.
_REMOVED = {
    "scipy.misc.imread": (
        "SciPy 1.2",
        f"{_PILLOW}: np.array(Image.open(path)), with .convert() for mode or flatten",
    ),
    "scipy.ndimage.imread": ("SciPy 1.2", f"{_PILLOW}: np.array(Image.open(path))"),
    "scipy.misc.imresize": (
        "SciPy 1.3",
        f"{_PILLOW}: fromarray(a).resize((w, h), Image.BILINEAR), after scaling a float array to uint8",
    ),
    "scipy.misc.imsave": (
        "SciPy 1.2",
        f"{_PILLOW}: fromarray(a).save(path), after scaling a float array to uint8",
    ),
    "scipy.misc.imrotate": ("SciPy 1.2", f"{_PILLOW}: fromarray(a).rotate(angle)"),
    "scipy.misc.toimage": ("SciPy 1.2", f"{_PILLOW}: fromarray(a), after scaling a float array to uint8"),
    "scipy.misc.fromimage": ("SciPy 1.2", "use np.array(image)"),
    "scipy.misc.bytescale": ("SciPy 1.2", "scale the array from its own range to 0..255, and round it"),
    "scipy.misc.imshow": ("SciPy 1.2", "use matplotlib.pyplot.imshow"),
    "scipy.interpolate.spline": ("SciPy 1.3", "use scipy.interpolate.make_interp_spline"),
    "scipy.interpolate.interp2d": ("SciPy 1.14", "use scipy.interpolate.RectBivariateSpline"),
    "scipy.stats.itemfreq": ("SciPy 1.9", "use np.unique(a, return_counts=True)"),
    "sklearn.cross_validation": (
        "scikit-learn 0.20",
        "use sklearn.model_selection, whose splitters take the data in split(X, y)",
    ),
    "sklearn.datasets.fetch_mldata": ("scikit-learn 0.22", "use sklearn.datasets.fetch_openml"),
    "sklearn.datasets.load_boston": (
        "scikit-learn 1.2",
        'use fetch_openml("boston", version=1, as_frame=False)',
    ),
    "sklearn.preprocessing.Imputer": ("scikit-learn 0.22", "use sklearn.impute.SimpleImputer"),
    "sklearn.utils.linear_assignment_": (
        "scikit-learn 0.23",
        "use np.column_stack(scipy.optimize.linear_sum_assignment(cost))",
    ),
    "pandas.rolling_mean": ("pandas 0.23", "use frame.rolling(window).mean()"),
    "pandas.Panel": ("pandas 0.25", "use a DataFrame with a MultiIndex"),
    "numpy.cast": ("NumPy 2", "use np.asarray(x, dtype=...)"),
    "numpy.find_common_type": ("NumPy 2", "use np.result_type"),
    "numpy.issubsctype": ("NumPy 2", "use np.issubdtype"),
    "numpy.msort": ("NumPy 2", "use np.sort(a, axis=0)"),
    "numpy.sctypes": ("NumPy 2", "list the types"),
    "matplotlib.pyplot.hold": ("Matplotlib 3", "delete the call"),
    "matplotlib.mlab.normpdf": ("Matplotlib 3.1", "use scipy.stats.norm.pdf"),
    "skimage.measure.compare_ssim": ("scikit-image 0.18", "use skimage.metrics.structural_similarity"),
    "skimage.measure.compare_psnr": ("scikit-image 0.18", "use skimage.metrics.peak_signal_noise_ratio"),
    "networkx.to_scipy_sparse_matrix": (
        "NetworkX 3",
        "use to_scipy_sparse_array, whose * is not a matrix product",
    ),
    "networkx.to_numpy_matrix": ("NetworkX 3", "use np.asmatrix(networkx.to_numpy_array(graph))"),
    "gym.wrappers.Monitor": ("Gym 0.23", "use gym.wrappers.RecordVideo"),
    "imp": ("Python 3.12", "use importlib.util.spec_from_file_location and module_from_spec"),
    "distutils": (
        "Python 3.12",
        "use packaging.version for versions and shutil for files, or install setuptools",
    ),
    "cgi": ("Python 3.13", "use html.escape and urllib.parse"),
    "imghdr": ("Python 3.13", "use PIL.Image.open(path).format"),
    "string.join": ("Python 3", "use separator.join(words)"),
    "string.maketrans": ("Python 3", "use str.maketrans"),
    "string.atoi": ("Python 3", "use int"),
    "string.atof": ("Python 3", "use float"),
    "builtins.apply": ("Python 3", "call the function with *args and **kwargs"),
    "builtins.buffer": ("Python 3", "use memoryview"),
}
_LAST_WORDS = {name.rpartition(".")[2] for name in _REMOVED}
_FRAME_MEMBERS = {
    "as_matrix": ("pandas 1", "use to_numpy()"),
    "ix": ("pandas 1", "use loc for labels and iloc for positions"),
    "get_values": ("pandas 1", "use to_numpy()"),
    "set_value": ("pandas 1", "assign to frame.at[row, column]"),
    "from_csv": ("pandas 1", "use pandas.read_csv(path, index_col=0, parse_dates=True)"),
    "applymap": ("pandas 3", "use map"),
}
# By package, function and keyword. The function is matched by its last name, as it is often a method.
_KEYWORDS = {
    ("matplotlib", "hist", "normed"): ("Matplotlib 3.1", "use density="),
    ("numpy", "histogram", "normed"): ("NumPy 1.24", "use density="),
    ("matplotlib", "gca", "projection"): ("Matplotlib 3.6", "use figure.add_subplot(projection=...)"),
    ("sklearn", "TSNE", "n_iter"): ("scikit-learn 1.7", "use max_iter="),
    ("sklearn", "OneHotEncoder", "sparse"): ("scikit-learn 1.4", "use sparse_output="),
    ("sklearn", "OneHotEncoder", "n_values"): ("scikit-learn 0.22", "use categories="),
    ("pandas", "read_csv", "error_bad_lines"): ("pandas 2", "use on_bad_lines="),
    ("pandas", "read_csv", "delim_whitespace"): ("pandas 3", 'use sep=r"\\s+"'),
    ("pandas", "fillna", "method"): ("pandas 3", "use ffill() or bfill()"),
}
_Breakage = tuple[ast.AST, str, str]


def breakages(source: Source) -> Iterator[Finding]:
    for finder in (_removed_names, _keywords, _stored_arrays, _pandas, _yaml, _gym, _keras):
        for node, message, advice in finder(source):
            if not source.is_guarded(node):
                yield finding_at(source.path, node, Code.THIRD_PARTY, message, advice)


def _removed(name: str) -> str:
    """The entry that covers a name which has not simply moved."""
    if PACKAGES.moved(name) or PYTHON_3.moved(name):
        return ""
    while name and name not in _REMOVED:
        name = name.rpartition(".")[0]
    return name


def _removed_names(source: Source) -> Iterator[_Breakage]:
    if _LAST_WORDS.isdisjoint(source.words):
        return
    places: list[tuple[ast.AST, str]] = [(a, _removed(source.imported(a))) for a in source.nodes(ast.alias)]
    imported = {name for _, name in places}
    for node in [*source.nodes(ast.Attribute), *source.nodes(ast.Name)]:
        if getattr(node, "attr", getattr(node, "id", "")) in _LAST_WORDS:
            name = source.name_of(node)
            is_foreign = isinstance(node, ast.Name) and source.stars_of(node)
            if name in _REMOVED and name not in imported and not is_foreign:
                places.append((node, name))
    for place, name in places:
        if name:
            remover, advice = _REMOVED[name]
            yield place, f"{remover} removed {name.removeprefix('builtins.')}", advice


def _keywords(source: Source) -> Iterator[_Breakage]:
    for (package, function, name), (remover, advice) in _KEYWORDS.items():
        if {function, name} <= source.words and source.sources.imports(package):
            for keyword in source.nodes(ast.keyword):
                if (
                    keyword.arg == name
                    and last_name(getattr(source.parent(keyword), "func", keyword)) == function
                ):
                    yield keyword, f"{remover} removed the {name} argument of {function}", advice


def _stored_arrays(source: Source) -> Iterator[_Breakage]:
    for call in source.calls("numpy.load"):
        holds_objects = last_name(source.parent(call)) == "item" or argument(call, 4, "encoding")
        if holds_objects and argument(call, 2, "allow_pickle") is None:
            advice = (
                'pass allow_pickle=True if you trust the file, and encoding="latin1" if Python 2 wrote it'
            )
            yield call, "since NumPy 1.16.3, np.load refuses a file that holds Python objects", advice
    for node in source.nodes(ast.Attribute) if "h5py" in source.words else ():
        if node.attr == "value" and isinstance(constant_of(getattr(node.value, "slice", None)), str):
            yield node, "h5py 3 removed Dataset.value", "use dataset[()]"


def _pandas(source: Source) -> Iterator[_Breakage]:
    if not source.sources.imports("pandas"):
        return
    for node in source.nodes(ast.Attribute):
        is_used = source.call_of(node) or isinstance(source.parent(node), ast.Subscript)
        if node.attr in _FRAME_MEMBERS and is_used and not source.sources.defines(node.attr):
            remover, advice = _FRAME_MEMBERS[node.attr]
            if node.attr != "set_value" or _is_frame(source, node.value):
                yield node, f"{remover} removed {node.attr}", advice
    for call, method in source.method_calls("append"):
        # A list's append returns nothing, so nobody keeps its result.
        is_kept = isinstance(source.parent(call), ast.Assign | ast.Return | ast.Attribute)
        if is_kept and not source.name_of(method) and not source.sources.defines("append"):
            yield call, "pandas 2 removed append", "use pandas.concat([frame, other])"
    for call, method in source.method_calls("drop"):
        if len(call.args) == 2 and _is_frame(source, method.value):
            yield call, "pandas 2 takes the axis of drop by name only", "write axis="


def _is_frame(source: Source, expr: ast.expr) -> bool:
    calls = (value for value in source.values_of(expr) if isinstance(value, ast.Call))
    return any(source.name_of(call.func).startswith("pandas.") for call in calls)


def _yaml(source: Source) -> Iterator[_Breakage]:
    for call in source.calls("yaml.load", "yaml.load_all"):
        if argument(call, 1, "Loader") is None:
            yield call, "PyYAML 6 needs a Loader", "use yaml.safe_load, or pass Loader=yaml.FullLoader"


def _gym(source: Source) -> Iterator[_Breakage]:
    if not source.sources.imports("gym"):
        return
    for call, _ in source.method_calls("step"):
        statement = source.parent(call)
        if isinstance(statement, ast.Assign) and len(getattr(statement.targets[0], "elts", ())) == 4:
            message = "since Gym 0.26, step gives five values and reset two, and Gym does not support NumPy 2"
            advice = "use gymnasium: `done` is `terminated or truncated`, and reset() also gives an info dict"
            yield call, message, advice
            return


def _keras(source: Source) -> Iterator[_Breakage]:
    aliases = [
        alias for alias in source.nodes(ast.alias) if source.imported(alias).partition(".")[0] == "keras"
    ]
    old = [alias for alias in aliases if not source.imported(alias).startswith("keras.datasets")]
    if old:
        message = (
            "this was written for Keras 2, and Keras 3 has no sessions and has moved many of its modules"
        )
        yield old[0], message, "check each name against Keras 3; tflift follows only tf.keras"
