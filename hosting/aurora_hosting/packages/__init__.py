"""A workflow's packages: read, locked and embedded at publish, and restored on a node.

Import from the modules themselves, so that a node loads only what it uses.
"""
