"""What is forgotten, disputed or superseded, and what that means for the turns that say it.

A mark (`records`) gives a claim its standing, and affects a sentence on one of these grounds:

- cited: it states the claim in a turn that the memory cites (`rules`).
- named: it holds one of the caller's phrases (`rules`).
- drawn on: it touches the claim, in a reply that had the claim before it (`rules`, `replies`).
- alike: it has the claim's words (`rules`) or meaning (`inquiry`), unless the claim was never said (`unsaid`).
- judged: a language model says that it reveals the claim (`judge`).

`rules` needs only the mark, and applies at every read. The others need the claim's text, so they run once and leave
their findings in the mark. `marks` joins the two into a verdict, and `matching` has the thresholds of likeness.
"""
