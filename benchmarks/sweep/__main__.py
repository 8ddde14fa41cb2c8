"""Draw cases, time those that the results file lacks, and print the ranking."""

import time
import warnings
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import hardware
from benchmarks.sweep import ranking
from benchmarks.sweep.cases import draw
from benchmarks.sweep.families import FAMILIES
from benchmarks.sweep.timing import Timer


def arguments() -> Namespace:
    parser = ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    option = parser.add_argument
    option("--seed", type=int, default=0)
    option("--cases", type=int, default=250, help="how many to draw")
    option("--cap", type=float, default=1, help="about the most seconds that a case's peer may take")
    option("--family", nargs="+", default=[""], help="keep the cases whose family starts with one of these")
    option("--replay", nargs="+", type=int, metavar="CASE", help="time only these, even if they have a result")
    option("--again", action="store_true", help="also time the cases that have a result")
    option("--keep-peers", action="store_true", help="where a case has a result, time only ours")
    option("--seconds", type=float, default=float("inf"), help="start no case after this long; run again to resume")
    option("--results", type=Path, help="the file to append to; build/sweep-SEED.jsonl by default")
    option("--compile", action="store_true", help="only call ours once on each case, to fill the compile cache")
    option("--avx2", action="store_true", help="hold both sides to AVX2")
    return parser.parse_args()


def main() -> None:
    options, start = arguments(), time.monotonic()
    hardware.level_the_field()
    if options.avx2:
        hardware.hold_to_avx2()
    threadpool_limits(1)  # This process makes data and checks answers, and must leave no thread spinning.
    warnings.simplefilter("ignore")

    path = options.results or Path("build", f"sweep-{options.seed}{'-avx2' * options.avx2}.jsonl")
    results = ranking.read(path)
    drawn = (draw(FAMILIES, options.seed, number, options.cap) for number in options.replay or range(options.cases))
    cases = [case for case in drawn if case.family.startswith(tuple(options.family))]
    with closing(Timer(options.cap)) as timer:
        for case in cases:
            if time.monotonic() - start > options.seconds:
                break
            if options.compile:
                timer.compile(case)
            elif options.replay or options.again or case not in results:
                results[case] = timer.time(case, results.get(case) if options.keep_peers else None)
                ranking.append(path, results[case])
    if not options.compile:
        done = [results[case] for case in cases if case in results]
        print(ranking.ranking(done), f"{len(cases) - len(done)} cases are left to time.", sep="\n")


if __name__ == "__main__":
    main()
