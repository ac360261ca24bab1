"""Runs the cases under TF 1.15, and pickles the results into the working folder."""

import pickle
from pathlib import Path

import cases
import tensorflow as tf


def run_pairs():
    # With known shapes and no optimising, TF1 takes a third of the time.
    inputs = {name: tf.placeholder(value.dtype, value.shape) for name, value in cases.EVEN[0].items()}
    options = tf.GraphOptions(rewrite_options={"disable_meta_optimizer": True})
    names = dict(cases.namespace(tf, inputs), tf=tf)
    values, updates, variables = {}, {}, {}
    for case in cases.PAIRS:
        known = len(tf.local_variables())
        values[case], updates[case] = eval(case, names)
        added = tf.local_variables()[known:]
        variables[case] = [(v.name, v.dtype.base_dtype.name, v.shape.as_list()) for v in added]
    with tf.Session(config=tf.ConfigProto(graph_options=options)) as session:
        session.run(tf.local_variables_initializer())
        course = [session.run(values)]
        for batch in cases.EVEN:
            feed = {inputs[name]: value for name, value in batch.items()}
            course += [session.run(updates, feed), session.run(values)]
    return variables, course


tf.enable_eager_execution()
results = {case: cases.result_of(tf, eval(case[0]), case[1]) for case in cases.OBJECTS}
with tf.Graph().as_default():
    Path("reference.pickle").write_bytes(pickle.dumps((*run_pairs(), results)))
