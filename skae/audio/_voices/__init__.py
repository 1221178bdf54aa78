"""Who speaks when: sound → pieces → a space of voices → a sorting → its checks → a visit."""
