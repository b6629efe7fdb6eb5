"""How soon a warm panel shows its first picture, and the longest that Cancel takes at several moments of a job."""

import time

import copykit as ck


def copy_panel(into="auto"):
    panel = ck.widgets.CopyPanel()
    panel.into.value = into
    return panel


def first_picture(panel, canvas):
    canvas.value, start = b"", time.perf_counter()
    panel.run()
    while not len(canvas.value):
        time.sleep(0.005)
    took = time.perf_counter() - start
    panel.wait()
    return took


def cancelling(panel, job):
    start, waits = time.perf_counter(), []
    job().wait()
    whole = time.perf_counter() - start
    for share in (0.2, 0.45, 0.6, 0.75, 0.9):
        job()
        time.sleep(share * whole)
        start = time.perf_counter()
        panel.cancel()
        panel.wait()
        waits.append(time.perf_counter() - start)
        time.sleep(1)
    return f"a job of {whole:.1f} s; Cancel takes {', '.join(f'{wait:.1f}' for wait in waits)} s"


if __name__ == "__main__":
    copying, tree, evolving = copy_panel(), copy_panel("tree"), ck.widgets.EvolvePanel()
    for name, panel, canvas in [
        ("copy", copying, copying._runs._canvas),
        ("evolve", evolving, evolving._front),
    ]:
        panel.run().wait()
        print(
            f"{name}: first picture in {first_picture(panel, canvas):.2f} s; {cancelling(panel, panel.run)}"
        )
    tree.source.table.value = "german_credit"
    print(f"tree of German credit: {cancelling(tree, tree.run)}")
    print(f"diagnosis: {cancelling(copying, copying.diagnose)}")
