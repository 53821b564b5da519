"""Words that nearly every post has. The index keeps them; only a search in plain words leaves them out."""

from functools import cache

_WORDS = {
    "english": """
        a about after all also am an and any anyone are aren't as at be been before being but by can can't cannot could
        did didn't do does doesn't don't for from get had has have having he hello her here hi his how i i'd i'll i'm
        i've if in into is isn't it it's its just me my no not of on or our please she should so some than thanks that
        that's the their them then there there's these they this those to too us very was wasn't we we're were what
        what's when where which while who why will with won't would you you're your
    """,
    "dutch": """
        aan als bij dan dat de die dit een en er geen heb heeft het hoe ik in is je kan maar met mijn naar niet of om
        ook op te van voor waar waarom was wat we ze zijn
    """,
    "french": """
        à au aux avec ce ces cette comment dans de des du elle en est et il j'ai je la le les ma mais mes mon ne nous on
        ou où par pas pour pourquoi que qui sa se son sont sur un une vous
    """,
    "german": """
        aber als am an auch auf aus bei das dass dem den der des die ein eine einem einen einer es für habe hat ich im
        in ist kann man mein meine mit nicht oder sich sie sind und von warum was wenn wie wir wird wo zu zum zur
    """,
    "italian": """
        a al che come con da dei del della di e è gli ha ho i il in la le lo ma mi mio non o per perché se si sono su un
        una uno
    """,
    "portuguese": """
        a ao as com como da das de do dos e é em está eu mas me meu minha na não no o os ou para por porque que se
        um uma
    """,
    "russian": """
        а бы в во вы где да для до если же за и из или к как ли меня мне мой мы на не нет но о он она от по почему при с
        так то у что это я
    """,
    "spanish": """
        a al como cómo con de del el en es está la las lo los me mi no o para pero por que qué se si su un una y yo
    """,
}


@cache
def stop_words(language: str) -> frozenset[str]:
    """English ones count in every forum, because error messages are in English."""
    return frozenset(f"{_WORDS['english']} {_WORDS.get(language, '')}".split())
