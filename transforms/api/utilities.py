"""Plain Python that came with TensorFlow: data loaders, text preparation and settings."""

from __future__ import annotations

from transforms.api.builders import renamed, same
from transforms.api.rows import Kind, Row

PYTHON = Kind.PYTHON

_MNIST = "contrib.learn.datasets.mnist"
_TEXT = "contrib.learn.preprocessing"
# The tutorial's model file, which programs import for these sizes.
MNIST_SIZES = {
    f"tf.examples.tutorials.mnist.mnist.{name}": size
    for name, size in {"IMAGE_SIZE": 28, "IMAGE_PIXELS": 784, "NUM_CLASSES": 10}.items()
}

ROWS: list[Row] = [
    *renamed(
        PYTHON,
        {
            f"{_MNIST}.read_data_sets": "tf2_support.read_mnist",
            f"{_MNIST}.DataSet": "tf2_support.MnistSplit",
            "contrib.learn.datasets.base.Datasets": "tf2_support.MnistSplits",
            f"{_TEXT}.CategoricalVocabulary": "tf2_support.CategoricalVocabulary",
            f"{_TEXT}.VocabularyProcessor": "tf2_support.VocabularyProcessor",
            f"{_TEXT}.tokenizer": "tf2_support.split_words",
            "contrib.slim.model_analyzer.analyze_vars": "tf2_support.analyze_vars",
            "contrib.training.HParams": "tf2_support.HParams",
            "keras.utils.to_categorical": "tf2_support.to_categorical",
        },
    ),
    *(Row(name, PYTHON, str(size)) for name, size in MNIST_SIZES.items()),
    *same(PYTHON, "keras.datasets", "boston_housing cifar10 cifar100 fashion_mnist imdb mnist reuters"),
    *same(PYTHON, "keras.utils", "Progbar get_file normalize"),
    *same(PYTHON, "keras.preprocessing.sequence", "make_sampling_table pad_sequences skipgrams"),
    *same(PYTHON, "keras.preprocessing.text", "Tokenizer hashing_trick one_hot text_to_word_sequence"),
    *same(PYTHON, "keras.preprocessing.image", "array_to_img img_to_array"),
]

ALIASES = {
    "tf.examples.tutorials.mnist.input_data": f"tf.{_MNIST}",
    "tf.contrib.learn.python.learn.datasets": "tf.contrib.learn.datasets",
    "tf.contrib.learn.python.learn.preprocessing": f"tf.{_TEXT}",
    f"tf.{_TEXT}.text": f"tf.{_TEXT}",
    "tf.contrib.slim.python.slim.model_analyzer": "tf.contrib.slim.model_analyzer",
    "tf.contrib.training.python.training.hparam": "tf.contrib.training",
    **{
        f"tf.{home}.keras.{module}": f"tf.keras.{module}"
        for home in ("python", "contrib")
        for module in ("datasets", "preprocessing", "utils")
    },
}
