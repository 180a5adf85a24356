import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import quorum


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph("quorum", cache_dir=None)
    # The root package loads its public names only when they are asked for.
    imports = {
        module: graph.find_modules_directly_imported_by(module)
        for module in graph.modules - {"quorum"}
    }

    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_no_public_class_name_stands_in_two_modules():
    names = Counter(
        node.name
        for file in Path(quorum.__file__).parent.rglob("*.py")
        for node in ast.parse(file.read_bytes()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )

    assert [name for name, count in names.items() if count > 1] == []
