"""What NumPy and other packages have removed is rewritten or reported, and so are old requirements."""

import numpy as np
import pytest

from migrate import api, report
from tests.legacy.upgrading import converted, warnings_of
from tests.test_engine import TRAINS
from tests.trees import write_tree
from transforms.engine import migrate
from transforms.legacy.renamed import PACKAGES, PYTHON_3
from transforms.support.arrays import uneven_array

NUMPY = {
    "np.zeros(1, np.float).astype(np.int)": "np.zeros(1, float).astype(int)",
    "-np.Inf, np.NINF, np.product([2])": "-np.inf, -np.inf, np.prod([2])",
    "np.asscalar(np.ones(1) + 1)": "(np.ones(1) + 1).item()",
    "np.reshape([1], newshape=(1, 1))": "np.reshape([1], (1, 1))",
    "np.fromstring(np.ones(1).tostring())": "np.frombuffer(np.ones(1).tobytes()).copy()",
    "int(np.random.choice(3, size=1))": "int(np.squeeze(np.random.choice(3, size=1)))",
    "float(2 * np.random.rand(1))": "float(np.squeeze(2 * np.random.rand(1)))",
    "int(np.random.rand(1)[0]), int(np.random.rand())": "int(np.random.rand(1)[0]), int(np.random.rand())",
    "np.array([1], copy=False)": "np.array([1], copy=None)",
    "np.vstack(x for x in [[1]])": "np.vstack([x for x in [[1]]])",
    "np.in1d([[1]], [1]), np.asfarray([1])": "np.isin([[1]], [1]).ravel(), np.asarray([1], dtype=float)",
    "np.fromstring('1 2', sep=' '), np.float32": "np.fromstring('1 2', sep=' '), np.float32",
}
MOVED = {
    "from scipy.sparse.linalg.eigen.arpack import eigsh": "from scipy.sparse.linalg import eigsh",
    "from sklearn.externals import joblib  # models": "import joblib  # models",
    "from sklearn.cross_validation import train_test_split": (
        "from sklearn.model_selection import train_test_split"
    ),
    "from PIL import Image\nImage.ANTIALIAS": "from PIL import Image\nImage.LANCZOS",
    "from numpy import *\nmat(NaN), float(1)": "from numpy import *\nasmatrix(nan), float(1)",
    "import numpy as np\ndef f(int): np.int": "import builtins\nimport numpy as np\ndef f(int): builtins.int",
}


@pytest.mark.parametrize(("old", "new"), NUMPY.items())
def test_old_numpy_runs_on_the_installed_one(old, new):
    assert converted(f"import numpy as np\n{old}") == f"import numpy as np\n{new}"
    eval(new, {"np": np})


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_what_only_moved_is_followed(old, new):
    assert converted(old) == new
    assert warnings_of(old) == []


def test_new_names_exist():
    wanted = {*PYTHON_3.table.values(), *(n for n in PACKAGES.table.values() if n.startswith("numpy"))}
    for name in wanted:
        package, _, last = name.rpartition(".")
        module = __import__(package, fromlist=[last])
        assert hasattr(module, last), name


@pytest.mark.parametrize(
    "text",
    [
        "from scipy import misc\nmisc.imresize(a, 2)",
        "import os\nfrom sklearn.cross_validation import KFold",
        "import pandas\nframe.as_matrix()",
        "import pandas\nframe = frame.append(row); rows.append(row)",
        "import yaml\nyaml.load(a); yaml.load(a, Loader=b)",
        "import gym\nstate, reward, done, _ = env.step(a)",
        "from keras.datasets import mnist\nfrom keras import backend",
        "import os\nimport imp",
        "from sklearn.manifold import TSNE\nTSNE(n_iter=5); f(n_iter=5)",
        "import numpy as np\nnp.load(a).item(); np.load(a)",
        "import h5py\nfile['a'].value; shape[0].value",
    ],
)
def test_other_breakage_is_reported_once(text):
    assert warnings_of(text) == [(2, "W214")]


@pytest.mark.parametrize(
    ("text", "is_suspect"),
    [
        ("def batches(data): np.array(data)\nbatches(list(zip(a, b)))", True),
        ("np.array([line.split() for line in a])", True),
        ("memory = []\nmemory.append([state, action, reward])\nnp.array(memory)", True),
        ("new = []\nnew.append((s, a, r))\nall = []\nall += new\nnp.vstack(all)", True),
        ("memory = []\nmemory += [(state, action, reward)]\nnp.vstack(memory)", True),
        ("rows = [[1, 2], [3, 4]]\nnp.vstack(rows)", False),
        ("np.random.choice([[w for w in s] for s in a])", True),
        ("np.array([[w for w in s] for s in a])", False),
        ("np.array(list(zip(a, b)), dtype=float)", False),
    ],
)
def test_lists_that_may_be_uneven_get_the_old_conversion(text, is_suspect):
    assert ("uneven_array" in converted(f"import numpy as np\n{text}")) == is_suspect


def test_the_old_conversion_makes_objects_only_if_it_must():
    assert uneven_array([(1, 2), (3, 4)]).dtype == np.array([1]).dtype
    pairs = uneven_array([(np.ones(3), np.ones(2))] * 4)
    assert (pairs.shape, pairs.dtype, pairs[0, 1].shape) == ((4, 2), object, (2,))


def test_a_module_without_tensorflow_gets_the_helper_and_its_import():
    data = "import numpy as np\npairs = np.array(list(zip(a, b)))\n"
    outputs = migrate({"train.py": "import data\n" + TRAINS, "data.py": data}).outputs
    assert "import tf2_support\n" in outputs["data.py"] and "def uneven_array" in outputs["tf2_support.py"]


def test_requirements_and_old_pins_are_named(tmp_path):
    files = {
        "train.py": TRAINS + "tf.summary.FileWriter('logs').close()\ntf.logging.info('done')\n",
        "requirements.txt": (
            "tensorflow-gpu==1.8\nnumpy>=1.14\nnumpy<1.19\n# tensorflow==1.4\ntensorflow-hub==0.1\n"
        ),
        "setup.py": "setup(install_requires=['six',\n    'tensorflow>=1.15,<2.0'],\n    keras=2)\n",
        "environment.yml": "dependencies:\n  - keras=2.2.4\n  - tensorflow>=2.19\n",
    }
    found = report.as_json(api.plan([write_tree(tmp_path, files)]))
    assert [r["name"] for r in found["requirements"]] == ["tensorflow", "keras", "absl-py", "tensorboard"]
    assert [(pin["path"], pin["line"]) for pin in found["outdated_pins"]] == [
        ("environment.yml", 2),
        ("requirements.txt", 1),
        ("requirements.txt", 3),
        ("setup.py", 2),
    ]
