import grimp


def test_no_two_modules_import_each_other():
    graph = grimp.build_graph("annotations", "evaluations", "ecgreview", cache_dir=None)
    imports = {(one, other) for one in graph.modules for other in graph.find_modules_directly_imported_by(one)}

    assert len(imports) > 1000
    assert not [(one, other) for one, other in imports if (other, one) in imports]
