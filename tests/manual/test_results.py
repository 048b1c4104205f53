from benchmarks.page.__main__ import pages, regenerated


def test_every_table_is_what_the_recorded_results_give():
    assert [page.name for page in pages() if regenerated(page.read_text()) != page.read_text()] == []
