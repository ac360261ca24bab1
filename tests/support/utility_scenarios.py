"""Uses of TF1's plain Python helpers, for either version. As a script, it prints TF 1.15's results."""

import contextlib
import io
import json
import os
import sys

import numpy as np


def _arrays(*arrays):
    return [[str(a.dtype), list(a.shape), a.ravel().tolist()] for a in map(np.asarray, arrays)]


def _batches(data, sizes=(4, 5, 9, 2, 7, 11, 3), **options):
    seen = [[_arrays(split.images, split.labels), split.num_examples] for split in data]
    for size in sizes:
        seen.append([_arrays(*data.train.next_batch(size, **options)), data.train.epochs_completed])
    return [seen, np.random.rand()]


def mnist_with_its_own_seed(api, folder):
    return _batches(api.read_mnist(folder, one_hot=True, validation_size=3, seed=4))


def mnist_takes_the_graph_seed(api, folder):
    api.set_random_seed(7)
    return _batches(api.read_mnist(folder, validation_size=0))


def mnist_with_both_seeds_zero(api, folder):
    api.set_random_seed(0)
    return _batches(api.read_mnist(folder, validation_size=3, seed=0))


def mnist_unshuffled_bytes(api, folder):
    data = api.read_mnist(folder, dtype=np.uint8, reshape=False, validation_size=3, seed=1)
    return _batches(data, shuffle=False)


def mnist_undoes_an_earlier_numpy_seed(api, folder):
    draws = set()
    for _ in range(2):
        np.random.seed(0)
        api.read_mnist(folder, validation_size=3)
        draws.add(np.random.rand())
    return len(draws)


def mnist_fake_data(api, folder):
    return [
        _batches(api.read_mnist(folder, True, one_hot, seed=1), [2], fake_data=True)
        for one_hot in (False, True)
    ]


def hparams_overrides(api, folder):
    def attempt(method, *arguments):
        settings = api.HParams(n=1, rate=0.5, on=True, word="a", sizes=[1, 2], free=None)
        try:
            return [repr(getattr(settings, method)(*arguments)), str(settings), settings.to_json()]
        except (KeyError, TypeError, ValueError) as error:
            return type(error).__name__

    texts = """n=2,rate=1e-3 rate=2 n=2.5 on=false on=0 on=2 on=no word= word=b.c, sizes=[3,4,5] sizes=[]
        sizes=3 sizes[0]=3 n=[1] n=1,n=2 other=1 free=1 n"""
    values = (3, 2.5, True, "x", None, [1], [1.5], (1,))
    names = ("n", "rate", "on", "word", "sizes", "free", "other", "values")
    return [
        [attempt("parse", text) for text in [*texts.split(), "", "n = 3, sizes=[1 , 2]"]],
        [attempt(m, name, v) for m in ("set_hparam", "add_hparam", "get") for name in names for v in values],
        [attempt("parse_json", '{"rate": 2}'), attempt("del_hparam", "n")],
    ]


DOCUMENTS = ["the cat's well-fed HTTPServer, the CamelCase dog", "dog a the a b b", "", "é dog"]


def vocabulary_ids(api, folder):
    seen = []
    for min_frequency in (0, 1, 2):
        words = api.VocabularyProcessor(6, min_frequency)
        rows = [*words.fit_transform(DOCUMENTS), *words.transform(["new dog"])]
        seen.append([_arrays(*rows), list(words.reverse(rows)), words.vocabulary_._mapping])
    return seen


def vocabulary_saved_by_tf1(api, folder):
    path = os.path.join(folder, "vocabulary")
    if not os.path.exists(path):  # TF1 runs first
        api.VocabularyProcessor(4).fit(DOCUMENTS).save(path)
    api.VocabularyProcessor.restore(path).save(path + "-again")
    return _arrays(*api.VocabularyProcessor.restore(path + "-again").transform(["a new dog"]))


def categorical_labels(api, folder):
    return _arrays(*(api.to_categorical(y, n) for y, n in [([1, 0], None), ([[2.0], [0.0]], 4), (1, 3)]))


def variable_sizes(api, folder):
    variables = [api.get_variable("w", [2, 3]), api.get_variable("n", [], np.int64, trainable=False)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        sizes = api.analyze_vars(variables, print_info=True)
    return [list(sizes), printed.getvalue().replace("_ref", "")]


def slim_summary_tags(api, folder):
    image = api.get_variable("image", [1, 2, 2, 1])
    summaries = [api.add_scalar_summary(1.0, "loss", "train"), api.add_image_summary(image)]
    return api.tags([*summaries, *api.add_histogram_summaries([image], "weights")])


SCENARIOS = [
    *(
        mnist_with_its_own_seed,
        mnist_takes_the_graph_seed,
        mnist_with_both_seeds_zero,
        mnist_unshuffled_bytes,
    ),
    *(mnist_undoes_an_earlier_numpy_seed, mnist_fake_data, hparams_overrides, categorical_labels),
    *(variable_sizes, slim_summary_tags, vocabulary_ids, vocabulary_saved_by_tf1),
]


def _run_under_tf1(folder):
    import types

    import tensorflow as tf
    from tensorflow.examples.tutorials.mnist import input_data

    def tags(summaries):
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            return [tf.Summary.FromString(summary).value[0].tag for summary in session.run(summaries)]

    api = types.SimpleNamespace(
        read_mnist=input_data.read_data_sets,
        set_random_seed=tf.set_random_seed,
        get_variable=tf.get_variable,
        HParams=tf.contrib.training.HParams,
        to_categorical=tf.keras.utils.to_categorical,
        analyze_vars=tf.contrib.slim.model_analyzer.analyze_vars,
        VocabularyProcessor=tf.contrib.learn.preprocessing.VocabularyProcessor,
        tags=tags,
        **{name: value for name, value in vars(tf.contrib.slim.summaries).items() if name.startswith("add_")},
    )
    results = {}
    for scenario in SCENARIOS:
        with tf.Graph().as_default():
            results[scenario.__name__] = scenario(api, folder)
    print(json.dumps(results))


if __name__ == "__main__":
    _run_under_tf1(sys.argv[1])
