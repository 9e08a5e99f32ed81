"""Runs clickhouse-local with this script's arguments, from the library in which ClickHouse publishes it."""

import ctypes
import os
import sys


def main() -> None:
    library = ctypes.CDLL(os.path.join(os.environ["LAB_CACHE"], "clickhouse", "libchdb.so"))
    # Its own handler would hang after an abort.
    library.chdb_set_signal_handlers_enabled(0)
    library.chdb_query_cmdline.restype = ctypes.c_void_p
    library.chdb_result_error.restype = ctypes.c_char_p
    arguments = [argument.encode() for argument in sys.argv]
    result = library.chdb_query_cmdline(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments))
    sys.exit(library.chdb_result_error(ctypes.c_void_p(result)))


if __name__ == "__main__":
    main()
