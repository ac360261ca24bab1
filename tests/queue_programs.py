"""Short programs that read through queues. None shuffles in a way that shows, so TF 1.15 fixes each batch."""

START = """\
import gc
import threading

import numpy as np
import tensorflow as tf


def write_records(name, numbers):
    def ints(values):
        return tf.train.Feature(int64_list=tf.train.Int64List(value=values))

    def text(value):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))

    with tf.python_io.TFRecordWriter(name) as writer:
        for n in numbers:
            feature = {
                "n": ints([n]),
                "words": ints(range(1, n % 3 + 2)),
                "image/encoded": text(bytes(range(n, n + 4))),
            }
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
    return name


def show(*values):
    print("RESULT", *[np.asarray(value).tolist() for value in values])


files = [write_records("a.rec", range(5)), write_records("b.rec", range(5, 11))]
FEATURES = {"n": tf.FixedLenFeature([], tf.int64), "words": tf.VarLenFeature(tf.int64)}
"""

PROGRAMS = {
    "the_usual_loop_trains_until_the_epochs_end": """
        def read_and_decode(filename_queue):
            reader = tf.TFRecordReader()
            _, serialized = reader.read(filename_queue)
            # One record holds one number.
            n = tf.parse_single_example(serialized, FEATURES)["n"]
            return tf.cast(n, tf.float32) / 10, n % 2

        def inputs(batch_size, num_epochs):
            with tf.name_scope("input"):
                filename_queue = tf.train.string_input_producer(files, num_epochs, shuffle=False)
                x, label = read_and_decode(filename_queue)
                x = x - 0.5
                xs, labels = tf.train.batch([x, label], batch_size, capacity=20)
                return xs, labels

        xs, labels = inputs(4, 2)
        w = tf.Variable(1.0)
        loss = tf.reduce_mean((w * xs - tf.to_float(labels)) ** 2)
        train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
        sess = tf.Session()
        sess.run(tf.group(tf.global_variables_initializer(), tf.local_variables_initializer()))
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess=sess, coord=coord)
        try:
            while not coord.should_stop():
                show(*sess.run([train, loss, labels])[1:], xs.shape.as_list())
        except tf.errors.OutOfRangeError:
            show("done")
        finally:
            # Ask the threads to stop.
            coord.request_stop()
        coord.join(threads)
        """,
    "a_helper_batches_what_another_read_into_an_object": """
        def read_record(filename_queue):
            class Record(object):
                pass

            result = Record()
            result.size = 2
            reader = tf.FixedLengthRecordReader(record_bytes=result.size + 1, header_bytes=1)
            result.key, value = reader.read(filename_queue)
            raw = tf.decode_raw(value, tf.uint8)
            result.label = tf.cast(tf.strided_slice(raw, [0], [1]), tf.int32)
            result.pixels = tf.reshape(raw[1:], [result.size])
            return result

        def make_batch(image, label, batch_size, shuffle):
            threads = 1
            if shuffle:
                images, labels = tf.train.shuffle_batch([image, label], batch_size, 30, 10, threads)
            else:
                images, labels = tf.train.batch([image, label], batch_size=batch_size)
            tf.summary.histogram("images", images)
            return images, tf.reshape(labels, [batch_size])

        def inputs(shuffle):
            record = read_record(tf.train.string_input_producer(["fixed.bin"]))
            image = tf.cast(record.pixels, tf.float32)
            image.set_shape([2])
            record.label.set_shape([1])
            least = 4 * 2
            print("RESULT filling", least)
            return make_batch(image, record.label, 3, shuffle=shuffle)

        with open("fixed.bin", "wb") as file:
            file.write(bytes(range(14)))
        step = tf.train.get_or_create_global_step()
        images, labels = inputs(False)
        mixed, mixed_labels = inputs(True)
        w = tf.get_variable("w", initializer=[0.1, 0.2])
        loss = tf.reduce_mean(tf.square(tf.reduce_sum(images * w, 1) - tf.to_float(labels)))
        train = tf.train.AdamOptimizer(0.1).minimize(loss, step)
        with tf.train.MonitoredTrainingSession(hooks=[tf.train.StopAtStepHook(3)]) as sess:
            while not sess.should_stop():
                show(*sess.run([train, loss, labels])[1:])
        """,
    "single_examples_and_keys_are_fetched": """
        with open("rows.csv", "w") as file:
            file.write("x,y\\n1,2\\n3,4\\r\\n5,\\n")
        names = tf.train.string_input_producer(tf.train.match_filenames_once("*.csv"), shuffle=False)
        key, line = tf.TextLineReader(skip_header_lines=1).read(names)
        x, y = tf.decode_csv(line, [[0], [9]])
        offset, _ = tf.TFRecordReader().read(tf.train.string_input_producer(files, shuffle=False))
        name, text = tf.WholeFileReader().read(tf.train.string_input_producer(["rows.csv"]))
        keys, _ = tf.TFRecordReader().read_up_to(tf.train.string_input_producer(files, shuffle=False), 4)
        windows = tf.FixedLengthRecordReader(3, footer_bytes=2, hop_bytes=5)
        window = windows.read(tf.train.string_input_producer(["rows.csv"]))
        same = tf.IdentityReader().read(tf.train.string_input_producer(files, shuffle=False))
        with tf.Session() as sess:
            sess.run(tf.local_variables_initializer())
            with tf.contrib.slim.queues.QueueRunners(sess):
                for _ in range(6):
                    show(*sess.run([key, x, y, offset, name, text, keys]))
                    show(*sess.run(window), *sess.run(same))
        """,
    "dicts_padding_sparse_tensors_and_a_short_last_batch": """
        def examples():
            _, record = tf.TFRecordReader().read(tf.train.string_input_producer(files, 1, False))
            return tf.parse_single_example(record, FEATURES)

        parsed = examples()
        parsed["dense"] = tf.sparse_tensor_to_dense(parsed["words"])
        batch = tf.train.batch(parsed, 4, dynamic_pad=True, allow_smaller_final_batch=True)
        other = examples()
        odd, words = tf.train.maybe_batch([other["n"], other["words"]], other["n"] % 2 > 0, 2)
        rows = tf.train.batch([np.arange(6).reshape(3, 2)], 2, enqueue_many=True)
        keys, read = tf.contrib.learn.read_keyed_batch_features(
            "*.rec", 3, FEATURES, tf.TFRecordReader, False, num_enqueue_threads=1)
        sizes = tf.contrib.learn.io.read_batch_examples(
            files, 4, tf.TFRecordReader, None, 1, parse_fn=lambda record: {"size": tf.strings.length(record)})
        sess = tf.Session()
        sess.run(tf.local_variables_initializer())
        tf.train.start_queue_runners(sess)
        try:
            while True:
                got = sess.run(batch)
                show(got["n"], got["dense"], got["words"].indices, got["words"].dense_shape, sess.run(rows))
                show(*sess.run([keys, read["n"], sizes["size"]]))
        except tf.errors.OutOfRangeError:
            for _ in range(2):
                numbers, sparse = sess.run([odd, words])
                show(numbers, sparse.values)
        """,
    "readers_divide_the_files_among_them": """
        def read(queue):
            _, record = tf.TFRecordReader().read(queue)
            n = tf.parse_single_example(record, FEATURES)["n"]
            return n, n * n

        def drain(batch):
            seen = []
            try:
                while True:
                    seen += sess.run(batch).tolist()
            except tf.errors.OutOfRangeError:
                show(sorted(seen))

        queue = tf.train.string_input_producer(files, num_epochs=2)
        _, squares = tf.train.shuffle_batch_join(
            [read(queue) for _ in range(3)], 4, 20, 5, allow_smaller_final_batch=True)

        row = tf.train.slice_input_producer([list(range(7)), np.arange(7) * 2], num_epochs=1)
        per_thread = []
        for thread in range(5):
            total = row[0] + tf.to_int32(row[1])
            per_thread.append([total + thread * 0])
        doubled = []
        for (total,) in per_thread:
            doubled.append([2 * total])
        totals = tf.train.batch_join(doubled, 3, allow_smaller_final_batch=True)

        buffer = tf.RandomShuffleQueue(8, 2, [tf.string])
        names = tf.train.string_input_producer(files, num_epochs=1)
        ops = []
        for _ in range(2):
            _, value = tf.TFRecordReader().read(names)
            ops.append(buffer.enqueue([value]))
        tf.train.add_queue_runner(tf.train.QueueRunner(buffer, ops))
        number = tf.parse_single_example(buffer.dequeue(), FEATURES)["n"]
        numbers = tf.train.batch([number], 2, num_threads=3, allow_smaller_final_batch=True)

        with tf.Session() as sess:
            sess.run(tf.local_variables_initializer())
            coord = tf.train.Coordinator()
            threads = tf.train.start_queue_runners(coord=coord)
            drain(squares)
            drain(totals)
            drain(numbers)
            coord.request_stop()
            coord.join(threads)
        """,
    "a_class_reads_in_one_method_and_batches_in_another": """
        class Reader:
            def __init__(self, values):
                self.values = tf.convert_to_tensor(values, tf.float32)
                self.queue = tf.train.slice_input_producer([self.values, self.values * 2], shuffle=False)
                self.x, self.y = self.queue[0] + 1, self.queue[1]

            def dequeue(self, count):
                return tf.train.batch([self.x, self.y], count)

        def load(values):
            (value,) = tf.train.slice_input_producer([values], shuffle=False)
            return -value, len(values)

        def checked_range(size):
            with tf.control_dependencies([tf.assert_positive(size)]):
                size = tf.identity(size)
            return tf.train.range_input_producer(size, shuffle=False)

        def by_mode(mode):
            left = tf.train.input_producer([1, 2, 3], shuffle=False).dequeue()
            if mode == "train":
                right = left * 10
            if mode == "train":
                result = tf.train.batch([left + right], 2)
            else:
                result = -left
            return result

        xs, ys = Reader([1, 2, 3, 4, 5]).dequeue(2)
        value, count = load([7, 8, 9])
        values = tf.train.batch([value], count - 1)
        indices = checked_range(5).dequeue_many(3)
        pairs, single = by_mode("train"), by_mode("test")
        with tf.train.Supervisor().managed_session() as sess:
            for _ in range(count):
                show(*sess.run([xs, ys, values, indices, pairs, single]))
        """,
    "the_program_fills_a_queue_and_feeds_the_batch_size": """
        def negated(value):
            return tf.py_func(lambda x: -x, [value], tf.float32)

        def pipeline(queue, batch_size):
            per_thread = []
            for _ in range(1):
                values, label = queue.dequeue()
                images = []
                for value in tf.unstack(values):
                    value = tf.cond(value > 2, lambda: negated(value), lambda: value)
                    images.append(tf.fill([2], tf.reshape(value, [])))
                per_thread.append([images, label])
            return tf.train.batch_join(
                per_thread, batch_size, shapes=[(2,), ()], enqueue_many=True, allow_smaller_final_batch=True)

        size = tf.placeholder(tf.int32)
        values, labels = tf.placeholder(tf.float32, [None, 1]), tf.placeholder(tf.int32, [None, 1])
        queue = tf.FIFOQueue(100, [tf.float32, tf.int32], shapes=[(1,), (1,)])
        enqueue = queue.enqueue_many([values, labels])
        image_batch, label_batch = pipeline(queue, size)
        w = tf.Variable(1.0)
        loss = tf.reduce_sum(image_batch * w)
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        tf.train.start_queue_runners(sess=sess)
        for epoch in range(2):
            gc.collect()  # the pipeline has to keep its Python function alive
            rows = np.arange(5)[:, None] + epoch
            sess.run(enqueue, {values: rows, labels: rows})
            for count in (3, 2):
                show(*sess.run([train, loss, label_batch], {size: count})[1:])
        """,
    "a_thread_of_the_program_fills_a_queue": """
        row = tf.placeholder(tf.float32, [None])
        queue = tf.PaddingFIFOQueue(3, [tf.float32], [[None]])
        enqueue, close = queue.enqueue([row]), queue.close()
        batch = queue.dequeue_up_to(2)
        left = queue.size()

        def feed(sess):
            for n in range(1, 6):
                sess.run(enqueue, feed_dict={row: np.ones(n)})
            sess.run(close)

        with tf.Session() as sess:
            feeder = threading.Thread(target=feed, args=(sess,))
            feeder.start()
            for _ in range(3):
                show(sess.run(batch))
            feeder.join()
            show(sess.run(left))
        """,
    "slim_provides_decodes_and_prefetches_for_two_towers": """
        from tensorflow.python.ops import control_flow_ops
        slim = tf.contrib.slim

        def apply_with_random_selector(x, func, num_cases):
            sel = tf.random_uniform([], maxval=num_cases, dtype=tf.int32)
            return control_flow_ops.merge([
                func(control_flow_ops.switch(x, tf.equal(sel, case))[1], case)
                for case in range(num_cases)])[0]

        def preprocess(image):
            tf.summary.image("image", image[None])
            return apply_with_random_selector(tf.to_float(image), lambda x, case: x + case - case, 3)

        features = dict(FEATURES)
        features["image/encoded"] = tf.FixedLenFeature((), tf.string)
        features["image/format"] = tf.FixedLenFeature((), tf.string, default_value="raw")
        handlers = {
            "image": slim.tfexample_decoder.Image(shape=[2, 2, 1], channels=1),
            "label": slim.tfexample_decoder.Tensor("n"),
        }
        decoder = slim.tfexample_decoder.TFExampleDecoder(features, handlers)
        dataset = slim.dataset.Dataset(files, tf.TFRecordReader, decoder, 11, {}, classes=11)
        provider = slim.dataset_data_provider.DatasetDataProvider(dataset, shuffle=False, num_epochs=2)
        [image, label] = provider.get(["image", "label"])
        label -= 1
        image = preprocess(image)
        images, labels = tf.train.batch([image, label], 2)
        batches = slim.prefetch_queue.prefetch_queue([images, tf.to_float(labels)], capacity=4)

        def tower(batches):
            images, labels = batches.dequeue()
            scale = tf.get_variable("scale", initializer=0.1)
            return tf.reduce_mean(tf.square(scale * tf.reduce_mean(images, [1, 2, 3]) - labels))

        losses = []
        for index in range(2):
            with tf.variable_scope("model", reuse=index > 0):
                losses.append(tower(batches))
        train_op = slim.learning.create_train_op(tf.add_n(losses), tf.train.GradientDescentOptimizer(0.001))
        show(slim.learning.train(train_op, None, number_of_steps=4), provider.num_samples())
        """,
    "summaries_of_one_example_keep_their_tags": """
        slim = tf.contrib.slim
        handlers = {"n": slim.tfexample_decoder.Tensor("n"), "words": slim.tfexample_decoder.Tensor("words")}
        decoder = slim.tfexample_decoder.TFExampleDecoder(FEATURES, handlers)

        def load(dataset):
            provider = slim.dataset_data_provider.DatasetDataProvider(dataset, shuffle=False)
            (n,) = provider.get(["n"])
            words, key = provider.get(["words", "record_key"])
            with tf.name_scope("example"):
                tf.summary.scalar("n", n)
            return tf.train.batch([n, tf.size(words), tf.reshape(key, [])], 3)

        batch = load(slim.dataset.Dataset("a.r*", tf.TFRecordReader, decoder, 5, None))
        tf.summary.scalar("n", tf.reduce_sum(batch[0]))
        merged = tf.summary.merge_all()
        with tf.train.MonitoredTrainingSession() as sess:
            show(*sess.run(batch))
            summary = sess.run(merged)
            show([tag in summary for tag in (b"\\texample/n\\x15", b"\\x01n\\x15", b"n_1")])
        """,
    "slim_decodes_each_kind_of_item": """
        items = tf.contrib.slim.tfexample_decoder
        pixels = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
        with tf.Session() as sess:
            png, jpeg = sess.run([tf.image.encode_png(pixels), tf.image.encode_jpeg(pixels * 0 + 80)])
        example = tf.train.Example()
        stored = example.features.feature
        for key, values in {"png": [png], "both": [png, jpeg], "word": [b"b", b"z"]}.items():
            stored[key].bytes_list.value.extend(values)
        for key in ("ymin", "xmin", "ymax", "xmax", "values"):
            stored[key].float_list.value.extend([len(key), ord(key[0]) + ord(key[2])])
        for key, values in {"indices": [1, 3], "size": [5], "rows": [2], "columns": [1]}.items():
            stored[key].int64_list.value.extend(values)
        features = {key: tf.VarLenFeature(tf.float32) for key in "ymin xmin ymax xmax values absent".split()}
        features.update({key: tf.VarLenFeature(tf.int64) for key in ("indices", "size", "rows", "columns")})
        features["png"] = tf.FixedLenFeature([], tf.string)
        features["both"] = tf.FixedLenFeature([2], tf.string)
        features["word"] = tf.VarLenFeature(tf.string)
        features["format"] = tf.FixedLenFeature([], tf.string, "jpg")
        table = tf.contrib.lookup.index_table_from_tensor(["a", "b"])
        handlers = {
            "gray": items.Image("png", "format", channels=1),
            "images": items.Image("both", "format", repeated=True, dtype=tf.uint16),
            "boxes": items.BoundingBox(),
            "matrix": items.Tensor("values", shape_keys=["rows", "columns"]),
            "spread": items.SparseTensor(shape_key="size", densify=True, default_value=-1.0),
            "backup": items.BackupHandler(items.Tensor("absent"), items.Tensor("ymin")),
            "ids": items.LookupTensor("word", table),
            "sum": items.ItemHandlerCallback(["xmax"], lambda found: tf.reduce_sum(found["xmax"].values)),
        }
        decoder = items.TFExampleDecoder(features, handlers)
        record = tf.placeholder(tf.string, [])
        decoded = decoder.decode(record, sorted(decoder.list_items()))
        with tf.Session() as sess:
            sess.run(tf.tables_initializer())
            show(*sess.run(decoded, {record: example.SerializeToString()}))
        """,
    "shuffles_stay_within_epochs_and_buffers": """
        epochs = tf.train.range_input_producer(30, seed=1).dequeue_many(30)
        ordered = tf.train.range_input_producer(400, shuffle=False).dequeue()
        mixed = tf.train.shuffle_batch([ordered], 5, capacity=20, min_after_dequeue=10, seed=1)
        (length,) = tf.train.slice_input_producer([[1, 4, 2, 5, 1, 3]], 1, shuffle=False)
        _, (padded, _) = tf.contrib.training.bucket_by_sequence_length(
            length, [tf.range(length), length], 3, [3], dynamic_pad=True)

        def evaluate():
            with tf.Session() as sess:
                sess.run(tf.local_variables_initializer())
                tf.train.start_queue_runners(sess)
                first, second = sess.run(epochs).tolist(), sess.run(epochs).tolist()
                show(sorted(first) == sorted(second) == list(range(30)), first != second)
                seen = np.concatenate([sess.run(mixed) for _ in range(20)])
                show(len(set(seen)), max(seen - np.arange(100)) in range(5, 20))
                print("RESULT", sorted(sess.run(padded).tolist() for _ in range(2)))

        for _ in range(2):
            evaluate()
        """,
    "an_estimator_reads_queues": """
        def input_fn():
            _, record = tf.TFRecordReader().read(tf.train.string_input_producer(files, 1, shuffle=False))
            n = tf.to_float(tf.parse_single_example(record, FEATURES)["n"])
            xs, ys = tf.train.batch([n, 2 * n], 3)
            return {"x": xs}, ys

        def constant_input():
            return {"x": tf.train.limit_epochs(tf.constant([1.0, 2.0]), 2)}, tf.constant([2.0, 3.0])

        def model_fn(features, labels, mode):
            loss = tf.reduce_mean((tf.get_variable("w", initializer=1.0) * features["x"] - labels) ** 2)
            train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

        estimator = tf.estimator.Estimator(model_fn, "model")
        estimator.train(input_fn).train(constant_input)
        scores = estimator.evaluate(input_fn)
        show(scores["loss"], scores["global_step"])
        """,
    "a_fed_handle_picks_the_iterator": """
        counting = tf.data.Dataset.range(9).batch(2)
        handle = tf.placeholder(tf.string, [])
        either = tf.data.Iterator.from_string_handle(handle, counting.output_types, counting.output_shapes)
        total = tf.reduce_sum(either.get_next())
        first = counting.make_one_shot_iterator()
        second = tf.data.Dataset.range(10, 20).batch(3).make_initializable_iterator()
        with tf.Session() as sess:
            first_handle = sess.run(first.string_handle())
            second_handle = sess.run(second.string_handle())
            for _ in range(2):
                sess.run(second.initializer)
                show(sess.run(total, {handle: first_handle}), sess.run(total, {handle: second_handle}))
        """,
}
