"""The English phrases by which users react. Contractions are spelled out, and "!" reads as "."."""

import re

from backchannel.feedback.detectors.patterns import STOP, anywhere, clause, opening

_THIS = "(?:that|this)"
_IT = "(?:that|this|it)"
_QUITE = "(?:(?:really|quite|exactly|even|at all|very|the|a|an) ){0,2}"
_SO = "(?:(?:so|just|still|all|totally|completely|absolutely|definitely|clearly|simply|really|very|also|the|a) ){0,2}"
_ASKED = "(?:ask|asked|asking|mean|meant|said|want|wanted|need|needed|requested|ordered|looking|after|expected|mind)"
_WRONG = "(?:wrong|incorrect|false|untrue|inaccurate|irrelevant|unhelpful)"
_GOOD = "(?:right|correct|good|great|fine|perfect)"
_USELESS = "(?:useless|stupid|dumb|hopeless|terrible|awful|ridiculous|frustrating|annoying|pointless|nonsense)"

# Each names the answer or the assistant. "My card isn't working" and "I was charged the wrong amount" don't.
COMPLAINT = anywhere(
    # It is wrong.
    rf"not {_QUITE}(?:what|where|when|who|the one|the thing) (?:i|we) (?:\w+ ){{0,2}}{_ASKED}",
    rf"{_THIS} (?:is|was) not (?:what|the|a|an) (?:\w+ ){{1,2}}(?:i|we) (?:\w+ )?{_ASKED}",
    f"(?:{_IT}|answer) (?:is|was) {_SO}not {_QUITE}(?:it|right|correct|true|accurate|helpful)",
    f"{_THIS} (?:is|was) {_SO}(?:not|no) {_QUITE}(?:useful|use|relevant|good|great|acceptable|close|one|my|mine)",
    f"{_THIS} (?:is|was) (?:a mistake|an error|a joke|the opposite)",
    f"(?:that|this|answer) (?:is|was|seems|looks|sounds) {_SO}{_WRONG}",
    f"it (?:is|was|seems|looks|sounds) {_SO}{_WRONG}{STOP}",
    f"(?:not (?:think|sure) {_IT} is|{_THIS} can not be) (?:right|correct|true|what i)",
    f"{_THIS} (?:does|did) not {_QUITE}(?:look|sound|seem) right",
    r"(?<!gave )(?<!told )(?<!sent )you (?:(?!not )\w+ ){1,4}(?:the )?wrong",
    "you (?:are |were |have |just )?(?:wrong|mistaken|messed|made a mistake)",
    # It is of no use.
    f"{_THIS} (?:still )?(?:does|did|is) not {_QUITE}(?:help|helping|answer|answering)",
    f"{_IT} still (?:does|did|is) not {_QUITE}(?:work|working|help)",
    f"{_IT} did not work|{_THIS} is not working",
    "(?:not|never answered|answer) (?:my|the) question",
    "(?:makes?|making) no sense|not (?:make|making) (?:any )?sense|nothing to do with",
    f"i (?:do|did) not (?:want|mean|understand|get) (?:that|this|you)(?: answer)?{STOP}",
    "not (?:understand|like) (?:your|this|that|the) (?:answer|reply|response)",
    "(?:it is|it has|that is) still not|already tried (?:that|this|it)",
    "thanks for nothing|not getting anywhere|getting nowhere",
    # It is too much.
    f"too much (?:information|info|detail|text)|{_THIS} is (?:way |taking )?too (?:long|wordy|vague)",
    "more (?:details?|information) than i|not need all (?:that|this|those|these)",
    # The assistant didn't listen.
    r"you (?:still |just |clearly |really )?(?:did not|have not|never|are not|do not) (?:even )?"
    r"(?:underst\w+|get (?:it|me|that|what)|getting|listen\w*|hear\w*|answer\w*|help\w*|read\w*"
    r"|tell|told|give|given|gave|book\w*|done|do what|deal)",
    r"you (?:have |are |must have |just )?(?:misunderst\w+|misheard|misread|ignor\w+|forgot\w*|missed|repeating)",
    "(?<!what )you (?:already|just) (?:said|asked|told)",
    r"(?<!can )(?<!could )(?<!would )(?<!will )you keep \w+ing",
    "why (?:did|would|are) you(?! so)|who (?:said|asked)|listen to me|read(?:ing)? (?:my (?:message|question)|what i)",
    "stop (?:repeating|saying|asking|telling)",
    # The user has said otherwise, or said it before.
    "(?:i|we) (?:did not|never) (?:ask|asked|say|said|request|requested)|i (?:am|was) not (?:asking|talking)",
    r"i (?:wanted|asked for) (?:\w+ ){1,4}(?:, )?not",
    "(?:i|we) (?:have )?(?:already|just) (?:said|gave|given|answered|mentioned|(?:told|asked)(?! my| him| her| them))",
    "(?:told|gave) you (?:that |this )?(?:already|before|twice)|already been (?:over|through)",
    "(?:as|like) i (?:said|told you)",
    "i am still waiting|i still need (?:the|to know|an answer)",
)
FRUSTRATION = anywhere(
    r"u+g+h+|a+r+g+h+|wtf|ffs|damn\w*|dammit|fuck\w*|what the (?:hell|heck)|shut up|you suck|\N{THUMBS DOWN SIGN}",
    f"(?:you are|are you|{_THIS}(?: bot| thing)? is|that was) (?:being |such )?{_SO}(?:{_USELESS}|deaf|no help)",
    f"(?:{_USELESS}|worst|bad) (?:bot|assistant|machine|system|answer|service ever)",
    "are you (?:even |not )?(?:kidding|serious|listening)",
    r"(?:i am|you are) (?:so |really |very |getting ){0,2}(?:frustrat|annoy|confus|disappoint)\w+",
    "not (?:happy|satisfied) with (?:this|that|your) (?:answer|reply|response|help)",
    r"what are you doing(?= \?| $)",
    "what are you (?:talking|on) about|what is wrong with you|why (?:can|do|will) not you",
    "how many (?:more )?times (?:do|must|have) i|for (?:the (?:last|second|third) time|gods sake)",
    r"wast\w+ (?:of|my) time|going (?:around |round )?in circles|i give up",
    r"(?<=^ )\?(?: [.?])*(?= $)",  # nothing but question marks
)
CORRECTION = clause(
    "(?:still )?(?:wrong|incorrect|false)",
    f"not {_QUITE}(?:right|correct|true|it|that|helpful|close)(?: one)?{STOP}",
    f"(?:still )?(?:did|does) not (?:work|help|make sense){STOP}",
    "(?:i|we) (?:said|told you|asked|was asking|am asking)",
    "(?:let me |let us |please |i will )?(?:try (?:that |this )?again|rephrase|repeat myself)",
    "(?:let me|i will) (?:say|ask) (?:that |it |this )?again|once more",
    "let me put (?:it|that|this) (?:another|a different|differently)",
    f"(?:{_USELESS}|come on|seriously|(?<!uh )huh){STOP}",
    r"what(?= \?)",
)
MEANT = clause("(?:what )?i meant?")
CONTRAST = re.compile(r"^(?: \w+){1,4} , not((?: \w+){1,3})(?: [.,]| $)")
"""As in "seven, not six". Its group is what is denied."""
ASKING_FOR_HUMAN = anywhere(
    r"(?:talk|speak|chat|connect|transfer|put|get|give|want|need)\w* (?:(?:me|to|with|through|a|an|the|your) ){0,4}"
    "(?:(?:real|live|actual|human) (?:person|agent|being)|human|operator|representative)",
    "(?:talk|speak|connect me|transfer me) (?:to|with) (?:an? |your )?(?:person|agent|someone|supervisor|manager)",
    "(?<=^ )(?:a |real |live ){0,2}(?:human|agent|operator|representative|person|customer (?:service|support))"
    "(?: please| [.,?])*(?= $)",
)
INTERRUPTION = opening(
    "(?:no , |no |please )?(?:stop(?: it| that)?|cancel(?: that| it)?|undo(?: that)?|never mind|forget (?:it|that))"
    "(?= (?:[.,?] |please |stop |then )*$)",
    r"(?:\S+ ){0,12}(?:never mind|forget it) (?:\S+ ){0,8}(?:bye|goodbye)",
    r"hold on(?= , stop| \. $| $)|no (?:, )?wait",
)

NO = opening("no+|nope|nah|naw|negative|deny(?= $)|not (?:quite|really|exactly|at all)|uh uh|i think not")
NO_SOMETHING = opening(r"no (?!(?:no|not|i|we|you|it|that|this|the|a|my|just|please|sorry|\w+ (?:it|me|the)) )[a-z]+")
"""Without a comma, "no smoking" may be a wish, and "no Italian" a correction."""
HARMLESS_NO = anywhere(
    "no (?:problems?|worries|rush|need|preference|matter|more|further|idea|way)",
    "no (?:changes?|complaints?|issues?|questions?)",
    "do not (?:care|mind|worry|bother)|does not matter",
    r"not (?:right |for |just )?(?:now|yet|today|at (?:this|the) \w+)",
)
DECLINING = anywhere(r"not|later|never|\?")
CLOSING = anywhere(
    f"{_IT} (?:is|was|will be|would be|should be) (?:about |quite )?(?:all|it|everything|enough|ok)",
    f"{_IT} (?:is|was|will be|would be|should be) (?:fine|good|great|perfect)|that (?:will|should) do",
    r"i am (?:all )?(?:good|fine|set|done|ok)|all (?:set|good|i need\w*)|nothing (?:else|more)|bye|goodbye",
)

THANKS = anywhere(
    r"thanks?|thankyou|cheers|appreciated?|grateful|\N{THUMBS UP SIGN}",
    f"(?<!not )(?:exactly|just|precisely) what i|{_THIS} is what i|{_IT} (?:helps|helped|worked|works)",
    "(?:you have been|you are|you were|that is|that was) (?:so |very |really |a )?(?:helpful|big help|great|the best)",
)
YES = opening(
    "y+e+s+|yea+h?|yep|yup|ya|sure|correct|right|exactly|absolutely|definitely|indeed|confirmed|i confirm|of course",
    "great|perfect|awesome|excellent|wonderful|brilliant|fantastic|lovely|cool|nice|good(?! [a-z]{3})|fine",
    f"(?:ok , |ok )?(?:{_IT} |everything |all )?(?:is |sounds? |looks? |seems )?{_SO}(?:exactly )?{_GOOD}{STOP}",
    f"(?:{_IT} (?:is|sounds?|looks?|would be|will be)|sounds) {_GOOD}|{_IT} (?:will|would|should) (?:work|do)",
    "(?:you )?got it|go ahead|please do|do it|(?:please )?proceed|that is it|affirm(?:ative)?",
)
OKAY = opening("ok|all right|i see|understood|i understand")
AGREEMENT = anywhere(
    f"(?<!not )(?:yes|ok|{_GOOD}|awesome|lovely|wonderful|excellent)",
    r"(?<!not )(?:works?|suits?|uh huh|mm hm+|affirm|confirm\w*|proceed|go ahead)",
)

RESERVATION = anywhere(r"but (?:\w+ ){0,4}(?:make|change|only|instead|not|should)|except")
"""What takes back a yes."""
EDIT = anywhere("make (?:it|that|them)|change (?:it|that|the)|should be|supposed to be")
AMENDMENT = anywhere(
    "make (?:it|that|them)|should be|supposed to be|change|switch|scratch that",
    "actually|instead|rather|prefer|(?:just|only) (?:want|need)",
)
CHANGE_OF_MIND = anywhere(
    r"chang\w+ (?:of )?(?:my |our )?(?:mind|minds|plans?|heart)|second thoughts?|come to think|thinking about it",
    "(?:i|we) (?:have |just )?(?:decided|realized|realised|remembered|forgot(?= to| that| about| [.,]))",
    # The user's own mistake.
    "my (?:mistake|bad|fault)|oops|i (?:misspoke|mistyped|was wrong|made a (?:mistake|typo))",
    "i (?:gave|provided|typed|said|sent|entered|told) (?:you )?the wrong",
)

ADDITION = anywhere("also|as well|too(?= [.?]| $)")
ALTERNATIVE = anywhere("another|others?|else|different|alternatives?|(?:any|find|show|see|some) more|next one")
FOLLOW_UP = opening("(?:ok , |ok )?(?:and|now|then|what about|how about|what if)")
QUESTION = opening("what(?! about)|when|where|which|who|why|how(?! about)|is|are|does|do|did")
