from benchmarks.peers import linear_peer


def make_model(name, split, seed):
    return linear_peer(split, seed)
