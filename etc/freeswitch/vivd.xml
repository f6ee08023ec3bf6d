<!-- Voice verification for FreeSWITCH. Copy this file to conf/dialplan/default/, and run
     examples/freeswitch.py beside the switch. docs/switches.md has the rest. -->
<include>
  <extension name="vivd-verify">
    <condition field="destination_number" expression="^7001$">
      <action application="answer"/>
      <action application="set" data="viv_verdict=error"/>
      <action application="play_and_get_digits"
              data="1 20 3 5000 # vivd/account.wav silence_stream://250 viv_speaker \d+"/>
      <action application="playback" data="vivd/say.wav"/>
      <!-- The script sets viv_verdict and viv_reason, and the dialplan goes on. -->
      <action application="set" data="socket_resume=true"/>
      <action application="socket" data="127.0.0.1:8084 async full"/>
      <action application="transfer" data="vivd-result XML ${context}"/>
    </condition>
  </extension>

  <extension name="vivd-result">
    <condition field="destination_number" expression="^vivd-result$"/>
    <condition field="${viv_verdict}" expression="^accept$">
      <!-- Your self-service menu goes here. -->
      <action application="playback" data="vivd/verified.wav"/>
      <anti-action application="playback" data="vivd/agent.wav"/>
      <anti-action application="bridge" data="user/1000"/>
    </condition>
  </extension>
</include>
