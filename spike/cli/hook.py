def run_hook(arguments: list[str]) -> int:
    raise NotImplementedError
