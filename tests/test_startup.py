import subprocess
import sys

PROGRAM = """
import sys
from dail.startup import start_tensorflow
start_tensorflow()
print("keras" in sys.modules)
from tensorflow.keras.optimizers import Adam
print(Adam.__name__)
"""


def test_tensorflow_starts_without_keras_and_a_user_can_still_import_it():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "Adam"], done.stderr
