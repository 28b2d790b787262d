"""Bots as their owners keep them: Rasa projects, Dialogflow ES agents and Alexa skills."""
