"""Run in vLLM's interpreter: try models' settings as a GPU build of vLLM does on a machine with no GPU."""

import json
import sys
from pathlib import Path

from bigotok.backends.model import Model
from bigotok.backends.model_files import resolve
from bigotok.backends.vllm.settings import set_environment


def main(file):
    """Read the models from the JSON file, and replace them with what was found for each."""
    set_environment(Model(id="m", backend="vllm"))
    from vllm import platforms

    platforms.current_platform = platforms.interface.UnspecifiedPlatform()
    from vllm import ModelRegistry

    from bigotok.backends.vllm.arguments import try_settings

    class NeedsDriver:
        def inspect_model_cls(self):
            raise ImportError("libcuda.so.1: cannot open shared object file")

    ModelRegistry.models["NeedsDriverForCausalLM"] = NeedsDriver()
    models = {name: Model(**settings) for name, settings in json.loads(file.read_text()).items()}
    file.write_text(json.dumps({name: try_settings(model, resolve(model)) for name, model in models.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
