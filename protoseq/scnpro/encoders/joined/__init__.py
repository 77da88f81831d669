"""The matchers of several fits as one, which is what a warm start leaves."""

KINDS = {"joined": ("matcher:JoinedMatcher", "module:JoinedModule")}
