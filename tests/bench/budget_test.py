"""The worker's cost of a frame is a count, which does not vary with the machine's load."""

from synthetic import INSTRUCTION_BUDGET, work_per_frame


def test_a_frame_costs_the_worker_few_instructions_and_no_allocation():
    work = work_per_frame()
    print(work)
    # The least shows that it was the worker that was counted.
    assert 20 < work["instructions"] <= INSTRUCTION_BUDGET
    assert work["allocations"] == 0
