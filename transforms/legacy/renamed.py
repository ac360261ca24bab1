"""Names that have only moved, by what removed them."""

from __future__ import annotations

from transforms.legacy.moves import Moves


def _members(old: str, new: str, names: str) -> dict[str, str]:
    """`names` holds `name` or `old=new`, between spaces."""
    pairs = (word.partition("=") for word in names.split())
    return {f"{old}.{a}".lstrip("."): f"{new}.{b or a}".lstrip(".") for a, _, b in pairs}


PYTHON_2 = Moves(
    {
        **_members(
            "builtins", "builtins", "xrange=range raw_input=input unicode=str basestring=str long=int"
        ),
        **_members("builtins", "builtins", "unichr=chr StandardError=Exception"),
        "builtins.reduce": "functools.reduce",
        "builtins.reload": "importlib.reload",
        "builtins.intern": "sys.intern",
        **_members("", "", "cPickle=pickle Queue=queue StringIO=io cStringIO=io ConfigParser=configparser"),
        **_members("", "", "__builtin__=builtins thread=_thread copy_reg=copyreg SocketServer=socketserver"),
        **_members("", "", "Tkinter=tkinter tkFileDialog=tkinter.filedialog tkMessageBox=tkinter.messagebox"),
        **_members("", "", "commands=subprocess httplib=http.client HTMLParser=html.parser"),
        **_members(
            "", "", "BaseHTTPServer=http.server SimpleHTTPServer=http.server cookielib=http.cookiejar"
        ),
        **_members("", "", "urllib2=urllib.request urlparse=urllib.parse xmlrpclib=xmlrpc.client"),
        **_members("urllib2", "urllib.error", "HTTPError URLError"),
        **_members("urllib", "urllib.request", "urlopen urlretrieve urlcleanup pathname2url url2pathname"),
        **_members("urllib", "urllib.parse", "quote quote_plus unquote unquote_plus urlencode"),
        **_members("UserDict", "collections", "UserDict IterableUserDict=UserDict"),
        "sets.Set": "builtins.set",
        **_members("itertools", "builtins", "izip=zip imap=map ifilter=filter"),
        **_members("itertools", "itertools", "izip_longest=zip_longest ifilterfalse=filterfalse"),
        **_members("string", "string", "letters=ascii_letters lowercase=ascii_lowercase"),
        "string.uppercase": "string.ascii_uppercase",
        "sys.maxint": "sys.maxsize",
        "os.getcwdu": "os.getcwd",
    }
)

_ABSTRACT_CLASSES = (
    "Callable Collection Container Generator Hashable ItemsView Iterable Iterator KeysView Mapping "
    "MappingView MutableMapping MutableSequence MutableSet Reversible Sequence Set Sized ValuesView"
)

# Each new name is also in Python 3.7, where TF 1.15 runs.
PYTHON_3 = Moves(
    {
        **_members("collections", "collections.abc", _ABSTRACT_CLASSES),
        **_members("base64", "base64", "encodestring=encodebytes decodestring=decodebytes"),
        **_members("configparser", "configparser", "SafeConfigParser=ConfigParser"),
        "fractions.gcd": "math.gcd",
        "imp.reload": "importlib.reload",
        "imp.new_module": "types.ModuleType",
        "inspect.getargspec": "inspect.getfullargspec",
        "pipes.quote": "shlex.quote",
        "time.clock": "time.process_time",
        "xml.etree.cElementTree": "xml.etree.ElementTree",
    }
)

_MODEL_SELECTION = "train_test_split cross_val_score cross_val_predict"
_NDIMAGE = "filters fourier interpolation measurements morphology"

PACKAGES = Moves(
    {
        **_members("numpy", "builtins", "float int bool object str complex long=int unicode=str"),
        **_members("numpy", "numpy", "Inf=inf Infinity=inf infty=inf PINF=inf NaN=nan NAN=nan"),
        **_members("numpy", "numpy", "float_=float64 complex_=complex128 cfloat=complex128 bool8=bool_"),
        **_members(
            "numpy", "numpy", "longfloat=longdouble string_=bytes_ unicode_=str_ int0=intp uint0=uintp"
        ),
        **_members("numpy", "numpy", "product=prod cumproduct=cumprod alltrue=all sometrue=any round_=round"),
        **_members("numpy", "numpy", "row_stack=vstack mat=asmatrix trapz=trapezoid"),
        **_members(
            "numpy", "numpy.exceptions", "AxisError ComplexWarning VisibleDeprecationWarning RankWarning"
        ),
        **_members("numpy", "", "math warnings"),
        **_members("numpy.lib", "numpy", "pad"),
        **_members("scipy", "numpy", "array asarray zeros ones arange linspace mean std sum sqrt dot pi"),
        **_members("scipy", "numpy", "exp argmax argmin absolute maximum minimum concatenate interp"),
        **_members("scipy.misc", "scipy.special", "logsumexp comb factorial"),
        **_members("scipy.integrate", "scipy.integrate", "simps=simpson trapz=trapezoid"),
        "scipy.integrate.cumtrapz": "scipy.integrate.cumulative_trapezoid",
        **_members("scipy.signal", "scipy.signal.windows", "gaussian hamming hann hanning=hann blackman"),
        **{f"scipy.ndimage.{part}": "scipy.ndimage" for part in _NDIMAGE.split()},
        "scipy.sparse.linalg.eigen": "scipy.sparse.linalg",
        "scipy.sparse.linalg.eigen.arpack": "scipy.sparse.linalg",
        **_members("sklearn.cross_validation", "sklearn.model_selection", _MODEL_SELECTION),
        **_members("sklearn", "sklearn", "grid_search=model_selection learning_curve=model_selection"),
        **_members("sklearn.externals", "", "joblib six"),
        "sklearn.datasets.samples_generator": "sklearn.datasets",
        "sklearn.metrics.classification": "sklearn.metrics",
        "sklearn.preprocessing.data": "sklearn.preprocessing",
        "sklearn.preprocessing.label": "sklearn.preprocessing",
        "PIL.Image.ANTIALIAS": "PIL.Image.LANCZOS",
        "PIL.Image.LINEAR": "PIL.Image.BILINEAR",
        "PIL.Image.CUBIC": "PIL.Image.BICUBIC",
        "networkx.from_scipy_sparse_matrix": "networkx.from_scipy_sparse_array",
        "networkx.from_numpy_matrix": "networkx.from_numpy_array",
    }
)
