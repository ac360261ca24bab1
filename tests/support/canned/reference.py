"""Runs the cases under TF 1.15, and pickles the results into the working folder."""

import pickle
from pathlib import Path

import cases
import tensorflow as tf

names = {"tf": tf}
for name, column in cases.COLUMNS.items():
    names[name] = eval(cases.in_full(column), names)
results = {case: cases.described(eval(cases.in_full(case), names)) for case in cases.SPECS}
options = tf.GraphOptions(rewrite_options={"disable_meta_optimizer": True})
for case in cases.TENSORS:
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(graph_options=options)) as session:
        value = tf.convert_to_tensor(eval(cases.in_full(case), dict(names, features=cases.features(tf))))
        variables = tf.trainable_variables()
        gradients = tf.gradients(tf.sin(value), variables) if variables else []
        session.run([tf.tables_initializer(), *(v.assign(cases.filling(v)) for v in variables)])
        found = {
            variable.name: (tf.convert_to_tensor(gradient), getattr(gradient, "indices", []))
            for variable, gradient in zip(variables, gradients)  # noqa: B905
        }
        results[case] = session.run((value, found))
Path("reference.pickle").write_bytes(pickle.dumps(results))
