"""Runs the cases under TF 1.15, and pickles the results into the working folder."""

import pickle
from pathlib import Path

import cases
import tensorflow as tf

batches = cases.batches()
inputs = {name: tf.placeholder(value.dtype, [None, *value.shape[1:]]) for name, value in batches[0].items()}
names = dict(cases.namespace(tf, inputs), tf=tf)

pairs, variables = {}, {}
for case in cases.PAIRS:
    known = len(tf.local_variables())
    pairs[case] = eval(case, names)
    variables[case] = [
        (v.name, v.dtype.base_dtype.name, v.shape.as_list()) for v in tf.local_variables()[known:]
    ]
objects, object_updates = {}, []
for case in cases.OBJECTS:
    objects[case] = eval(case[0], names)
    object_updates.append(eval(f"metric.update_state({case[1]})", dict(names, metric=objects[case])))
values = {case: value for case, (value, _) in pairs.items()}
updates = {case: update for case, (_, update) in pairs.items()}

as_written = tf.GraphOptions(rewrite_options={"disable_meta_optimizer": True})  # optimising takes seconds
with tf.Session(config=tf.ConfigProto(graph_options=as_written)) as session:
    session.run(
        [v.initializer for v in tf.local_variables() + [v for m in objects.values() for v in m.variables]]
    )
    course = [session.run(values)]
    for batch in batches:
        feed = {inputs[name]: value for name, value in batch.items()}
        course += [session.run([updates, object_updates], feed)[0], session.run(values)]
    results = session.run({case: metric.result() for case, metric in objects.items()})

Path("reference.pickle").write_bytes(pickle.dumps((variables, course, results)))
