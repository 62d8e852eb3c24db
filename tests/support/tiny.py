"""Real architectures with random weights, and a real tokenizer, made on the spot."""

import itertools

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|user|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


def make_tokenizer(template=TEMPLATE):
    """A token a byte. Like Llama's, it adds a BOS (id 1) of its own unless told not to."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    special = ["<|pad|>", "<|bos|>", "<|end|>", "<|user|>", "<|assistant|>"]
    vocabulary = {token: i for i, token in enumerate(special + sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(special)
    tokenizer.post_processor = processors.TemplateProcessing(single="<|bos|> $A", special_tokens=[("<|bos|>", 1)])
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<|bos|>", eos_token="<|end|>", chat_template=template
    )


def make_model(folder, architecture="llama", generation=None, template=TEMPLATE, shard="1GB", **settings):
    import torch
    import transformers

    tokenizer = make_tokenizer(template)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
    sizes |= {"num_key_value_heads": 2, "max_position_embeddings": 4096, "initializer_range": 0.3}
    ids = {"vocab_size": len(tokenizer), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(architecture, **sizes | ids | settings)
    )
    network.generation_config.update(**generation or {})
    for parameter in network.parameters():
        if parameter.ndim == 1:  # biases start at 0 and norms at 1, which would hide a mistake in either
            parameter.data += 0.2 * torch.randn_like(parameter)
    network.save_pretrained(folder, max_shard_size=shard)
    tokenizer.save_pretrained(folder)
    return folder


def make_reciter(folder, scripts):
    """A real Llama whose weights make it write set texts, under `chat_template: plain`.

    Each script is a list of pieces, and each piece a token that is followed by the next. After a lower-case letter
    comes any such letter with equal chance, and after anything else the end of the turn.
    """
    import string

    import torch
    import transformers

    tokenizer = make_tokenizer()
    pieces = list(dict.fromkeys(piece for script in scripts for piece in script))
    tokenizer.add_tokens(pieces)
    make_model(folder, hidden_size=256, vocab_size=len(tokenizer), generation={"do_sample": True, "top_k": 2})
    network = transformers.AutoModelForCausalLM.from_pretrained(folder).requires_grad_(False)
    for parameter in network.parameters():  # the layers add nothing, so a token's successor depends on it alone
        parameter.fill_(parameter.ndim == 1)
    letters = tokenizer.convert_tokens_to_ids(list(string.ascii_lowercase))
    states = torch.zeros(len(tokenizer), dtype=torch.long)
    states[letters] = 1
    network.lm_head.weight[tokenizer.eos_token_id, 0] = network.lm_head.weight[letters, 1] = 3
    for script in scripts:
        for piece, following in itertools.pairwise(script):
            state = states[tokenizer.convert_tokens_to_ids(piece)] = 2 + pieces.index(piece)
            network.lm_head.weight[tokenizer.convert_tokens_to_ids(following), state] = 3
    network.model.embed_tokens.weight[range(len(states)), states] = 1
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
