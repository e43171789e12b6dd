from benchmarks import batch, quiz, single

for benchmark in (single, batch, quiz):
    print(f"\n{benchmark.__name__}: {(benchmark.__doc__ or '').splitlines()[0]}", flush=True)
    benchmark.main()
