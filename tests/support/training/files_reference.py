"""What TF 1.15 writes for the cases of test_files."""

import pickle

import files_cases as cases
import tensorflow as tf

results = {}
for case in cases.SAVES:
    with tf.Graph().as_default(), tf.Session() as session:
        cases.create_variables(tf.get_variable, 1)
        session.run(tf.global_variables_initializer())
        results[case] = cases.save_all(case, tf.train.Saver, session)

with tf.Graph().as_default(), tf.Session() as session:
    cases.create_variables(tf.get_variable, 1)
    session.run(tf.global_variables_initializer())
    tf.train.Saver().save(session, "tf1/model")
    tf.train.Saver(write_version=tf.train.SaverDef.V1).save(session, "tf1/single_file")
    results["list_variables"] = tf.train.list_variables("tf1/model")

for case, assignment_map in cases.ASSIGNMENT_MAPS.items():
    with tf.Graph().as_default(), tf.Session() as session:
        with tf.variable_scope("new"):
            cases.create_variables(tf.get_variable, 2)
        tf.train.init_from_checkpoint("tf1/model", assignment_map)
        session.run(tf.global_variables_initializer())
        results[case] = session.run({v.op.name: v for v in tf.global_variables()})

with tf.Graph().as_default(), tf.Session() as session:
    cases.create_summaries(lambda kind: getattr(tf.summary, kind), tf.name_scope)
    merged = [tf.summary.merge_all(*arguments) for arguments in cases.MERGES]
    results["summaries"] = session.run(merged)

with open("results.pickle", "wb") as file:
    pickle.dump(results, file)
