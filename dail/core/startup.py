"""Starting TensorFlow quietly and reproducibly."""

import gc
import json
import os
import sys

from dail.core.compile_cache import compile_cache

_KERAS = "keras.src.optimizers"
_XLA_FLAGS = (
    "--xla_backend_optimization_level=1",  # more takes longer, and these loops run no faster
    "--xla_cpu_parallel_codegen_split_count=1",  # on one thread, pieces take half as long again
    # Each makes an update a twentieth faster: no order for other threads, and AVX-512 where it is.
    "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "--xla_cpu_prefer_vector_width=512",
)


def start_tensorflow() -> None:
    """Import TensorFlow without its chatter. Call before any module that imports it.

    It gets one thread per operation unless TF_NUM_INTRAOP_THREADS says otherwise: on networks
    this small, more threads are slower, and they would take the core that collects episodes.
    """
    if "tensorflow" in sys.modules:
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # other processes may need it too
    os.environ.setdefault("XLA_FLAGS", " ".join(_XLA_FLAGS))
    if cache := compile_cache():
        flag = "--tf_xla_persistent_cache_directory=" + json.dumps(str(cache), ensure_ascii=False)
        os.environ["TF_XLA_FLAGS"] = f"{os.environ.get('TF_XLA_FLAGS', '')} {flag}"
    sys.stderr.flush()
    terminal = os.dup(2)
    # TensorFlow loads Keras, which dail never uses, by importing this: a third of its start-up.
    sys.modules.setdefault(_KERAS, None)  # type: ignore[arg-type]
    collecting = gc.isenabled()
    gc.disable()  # collecting would only scan the import's objects again and again
    try:
        with open(os.devnull, "w") as nowhere:  # its C++ start-up ignores the log level
            os.dup2(nowhere.fileno(), 2)
            import tensorflow as tf

            tf.get_logger().setLevel("ERROR")
            tf.function(lambda: tf.constant(0) + 1, jit_compile=True, autograph=False)()
    finally:
        gc.freeze()
        if collecting:
            gc.enable()
        os.dup2(terminal, 2)
        os.close(terminal)
        if sys.modules[_KERAS] is None:
            del sys.modules[_KERAS]
