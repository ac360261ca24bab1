"""Makes notebooks as Jupyter saves them."""

import ast
import json

METADATA = {"kernelspec": {"language": "python", "name": "python3"}, "colab": {"name": "caf\u00e9"}}


def notebook(cells, metadata=METADATA):
    """A cell that starts with `## ` is markdown."""

    def cell(number, source):
        common = {"id": f"c{number}", "metadata": {"tags": [str(number)]}}
        lines = source.splitlines(keepends=True)
        if source.startswith("## "):
            return {"cell_type": "markdown", **common, "source": lines}
        outputs = [{"name": "stdout", "output_type": "stream", "text": ['"source": [tf.Session()]\n']}]
        return {"cell_type": "code", "execution_count": number, **common, "outputs": outputs, "source": lines}

    listed = [cell(number, source) for number, source in enumerate(cells)]
    return {"cells": listed, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def saved(document):
    return (json.dumps(document, indent=1, ensure_ascii=False) + "\n").encode()


def sources_of(file):
    return ["".join(cell["source"]) for cell in json.loads(file.read_bytes())["cells"]]


def cells_of_script(text, statements_in_cell=2):
    lines = text.split("\n")
    ends = [statement.end_lineno for statement in ast.parse(text).body][::statements_in_cell]
    cells = (
        "\n".join(lines[start:end]).strip("\n") for start, end in zip([0, *ends], [*ends, None], strict=True)
    )
    return [cell for cell in cells if cell]
